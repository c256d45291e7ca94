// Requests to plugward.

/** Takes the token out of the address, so that it stays out of bookmarks and screenshots. */
export function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  sessionStorage.setItem("token", location.hash.slice("#token=".length));
  history.replaceState(null, "", "#skills");
}

/** Makes one request. Throws an error whose message is for the user. */
export async function ask(request, fields = {}) {
  const response = await fetch("/api", {
    method: "POST",
    headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}`, "Content-Type": "application/json" },
    body: JSON.stringify({ request, ...fields }),
  }).catch(() => {
    throw new Error("The console has stopped. Run `plugward console` to start it again.");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
