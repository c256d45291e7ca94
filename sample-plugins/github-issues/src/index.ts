import { http, option, type Plugin, PluginError } from "plugward";
import * as z from "zod";

/** The most comments that GitHub gives in one page. */
const MAX_COMMENTS = 100;

interface Post {
  user: { login: string } | null;
  body: string | null;
}

interface Issue extends Post {
  title: string;
  state: string;
  html_url: string;
  comments: number;
}

const Search = z.object({
  query: z.string().describe("GitHub's search syntax, such as: repo:owner/name is:issue is:open crash"),
  limit: z.int().min(1).max(100).default(20).describe("The most results to list"),
});

const Reference = z.object({
  repository: z
    .string()
    .regex(/^[\w-]+\/(?!\.\.?$)[\w.-]+$/)
    .describe("owner/name"),
  number: z.int().min(1).describe("The number of the issue or pull request"),
});

function apiRoot(host = "api.github.com"): string {
  if (host.startsWith("localhost:")) return `http://${host}`;
  return host.startsWith("api.") ? `https://${host}` : `https://${host}/api/v3`;
}

/** There is no token here: plugward adds it to requests for this host, and to no others. */
function get<T>(path: string): T {
  const response = http.send(apiRoot(option("host")) + path, { headers: { accept: "application/vnd.github+json" } });
  if (response.ok) return response.json<T>();
  const mayNeedToken = [401, 403, 404].includes(response.status) && !option("token");
  const advice = mayNeedToken ? " The user can set a token: plugward plugin config github-issues token=-" : "";
  throw new PluginError(`GitHub answered ${response.status}: ${response.text().slice(0, 300)}${advice}`);
}

const headline = ({ title, state, html_url }: Issue) => `${title} (${state}) ${html_url}`;

const quote = ({ user, body }: Post) => `**${user?.login ?? "ghost"}** wrote:\n\n${body ?? ""}`;

export default function (plugin: Plugin) {
  plugin.tool(
    { name: "search_issues", description: "Searches GitHub's issues and pull requests.", input: Search },
    ({ query, limit }) => {
      const path = `/search/issues?q=${encodeURIComponent(query)}&per_page=${limit}`;
      const { total_count, items } = get<{ total_count: number; items: Issue[] }>(path);
      return [`${items.length} of ${total_count} results`, ...items.map((issue) => `- ${headline(issue)}`)].join("\n");
    },
  );

  plugin.tool(
    { name: "read_issue", description: "Reads a GitHub issue or pull request, with its comments.", input: Reference },
    ({ repository, number }) => {
      const path = `/repos/${repository}/issues/${number}`;
      const issue = get<Issue>(path);
      const comments = issue.comments > 0 ? get<Post[]>(`${path}/comments?per_page=${MAX_COMMENTS}`) : [];
      const unread = issue.comments - comments.length;
      const note = unread > 0 ? [`${unread} more comments are not shown.`] : [];
      return [`# ${headline(issue)}`, ...[issue, ...comments].map(quote), ...note].join("\n\n");
    },
  );
}
