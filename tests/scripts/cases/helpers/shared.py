def shout(text):
    return f"{__name__}: {text.upper()}"
