"""The module that is built into a component. It serves the `plugin` of the author's `main`."""

from main import plugin  # type: ignore[import-not-found]
from plugward._plugin import Exports


class Handlers(Exports):
    """componentize-py finds the exports by this name."""

    plugin = plugin
