// An official TypeScript client that a test steers: a command on each line of
// stdin, and its outcome on a line of stdout.

import { createInterface } from "node:readline";

const { revision, url, token, command, args, elicits } = JSON.parse(process.argv[2]);
const stateless = revision >= "2026-07-28";
const [{ Client }, { StdioClientTransport }, { StreamableHTTPClientTransport }] = await Promise.all(
  stateless
    ? [
        import("@modelcontextprotocol/client"),
        import("@modelcontextprotocol/client/stdio"),
        import("@modelcontextprotocol/client"),
      ]
    : [
        import("@modelcontextprotocol/sdk/client/index.js"),
        import("@modelcontextprotocol/sdk/client/stdio.js"),
        import("@modelcontextprotocol/sdk/client/streamableHttp.js"),
      ],
);

const seen = { changes: { tools: 0, prompts: 0, resources: 0 }, progress: [], questions: [] };
const troubles = [];
const updates = [];
let streams = 0;
let verdict = "accept";
let calls = new AbortController();

const onChange = (list) => ({
  autoRefresh: false,
  debounceMs: 0,
  onChanged: () => seen.changes[list]++,
});
const client = new Client(
  { name: "test", version: "1" },
  {
    capabilities: elicits ? { elicitation: { form: {} } } : {},
    versionNegotiation: { mode: "auto" },
    listChanged: Object.fromEntries(Object.keys(seen.changes).map((k) => [k, onChange(k)])),
  },
);
client.onerror = (error) => troubles.push(String(error));
client.fallbackNotificationHandler = async ({ method, params }) => {
  if (method === "notifications/resources/updated") updates.push(params.uri);
};
client.onclose = () => troubles.push("closed");
if (elicits) {
  const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  client.setRequestHandler(stateless ? "elicitation/create" : ElicitRequestSchema, (request) => {
    seen.questions.push(request.params.message);
    return verdict === "ponder" ? new Promise(() => {}) : { action: verdict };
  });
}

let onListening;
const listening = new Promise((resolve) => {
  onListening = resolve;
});

/** Counts the streams on which the client hears of changes. */
async function watchedFetch(address, init) {
  const response = await fetch(address, init);
  if (init.method === "GET" || init.body?.includes('"subscriptions/listen"')) {
    streams++;
    onListening();
  }
  return response;
}

const transport = url
  ? new StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers: { Authorization: `Bearer ${token}` } },
      fetch: watchedFetch,
    })
  : new StdioClientTransport({ command, args, env: process.env });

function callTool(params, onprogress) {
  const options = { signal: AbortSignal.any([calls.signal]), onprogress };
  return stateless ? client.callTool(params, options) : client.callTool(params, undefined, options);
}

const commands = {
  async connect() {
    await client.connect(transport);
    await (url && listening);
    if (stateless && client.getNegotiatedProtocolVersion() !== revision) {
      throw new Error(`negotiated ${client.getNegotiatedProtocolVersion()}`);
    }
  },
  callTool: (params) => callTool(params),
  followTool: (params) => callTool(params, (report) => seen.progress.push(report)),
  async subscribe(uri) {
    await (stateless
      ? client.listen({ resourceSubscriptions: [uri] })
      : client.subscribeResource({ uri }));
  },
  cancel() {
    calls.abort();
    calls = new AbortController();
  },
  decide(action) {
    verdict = action;
  },
  seen: () => ({ ...seen, troubles, updates, streams, pid: transport.pid }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, name, params } = JSON.parse(line);
  (async () => (commands[name] ?? client[name]).call(client, params ?? undefined))()
    .then(
      (result) => ({ result }),
      (error) => ({ error: String(error) }),
    )
    .then((outcome) => console.log(JSON.stringify({ id, ...outcome })));
}
await client.close();
process.exit();
