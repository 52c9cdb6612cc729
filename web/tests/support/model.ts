import { createServer, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { listen } from "./listen";

export interface Call {
  tool: string;
  args: object;
  /** Sends the arguments as far as this text, then waits for `release`. */
  pauseBefore?: string;
}

/** Makes a call from the refs of the products that the server listed last. */
export type Reply = (refs: string[]) => Call;

interface Request {
  messages: { content?: unknown }[];
  tools?: { function: { name: string } }[];
}

function listedRefs({ messages }: Request): string[] {
  const lists = messages.map(({ content }) => String(content).match(/\bp\d+(?= \| )/g) ?? []);
  return [...new Set(lists.findLast((refs) => refs.length))];
}

/** An OpenAI-compatible endpoint that plays back one scripted turn at a time. */
export class ScriptedModel {
  url = "";
  requests: Request[] = [];
  release = (): void => {};
  private plan: object = {};
  private replies: Reply[] = [];
  private calls = 0;

  async start(): Promise<this> {
    const server = createServer(async (request, response) =>
      this.answer((await json(request)) as Request, response),
    );
    this.url = `${await listen(server)}/v1`;
    return this;
  }

  script(plan: object, ...replies: Reply[]): void {
    this.plan = plan;
    this.replies = replies;
    this.requests = [];
  }

  private async answer(request: Request, response: ServerResponse): Promise<void> {
    this.requests.push(request);
    const offered = request.tools?.map((tool) => tool.function.name) ?? [];
    const call: Call | undefined = offered.includes("planner")
      ? { tool: "planner", args: this.plan }
      : offered.length
        ? this.replies.shift()?.(listedRefs(request))
        : undefined;
    if (offered.length && !call) {
      response.writeHead(400).end('{"error":{"message":"the script has no more replies"}}');
      return;
    }

    const send = (chunk: object) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    const delta = (delta: object, finish_reason?: string) =>
      send({ choices: [{ index: 0, delta, finish_reason }] });
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (call) {
      const text = JSON.stringify(call.args);
      const cut = call.pauseBefore ? text.indexOf(call.pauseBefore) : text.length;
      const start = { name: call.tool, arguments: text.slice(0, cut) };
      delta({ tool_calls: [{ index: 0, id: `call_${++this.calls}`, type: "function", function: start }] });
      if (call.pauseBefore) await new Promise<void>((resolve) => (this.release = resolve));
      delta({ tool_calls: [{ index: 0, function: { arguments: text.slice(cut) } }] }, "tool_calls");
    } else {
      // The one request without tools asks what a photo shows.
      delta({ content: "A blue camping tent." }, "stop");
    }
    send({ choices: [], usage: { prompt_tokens: 1200, completion_tokens: 80 } });
    response.end("data: [DONE]\n\n");
  }
}

export const searchFor = (query: string, filters = {}) => ({
  tasks: ["recommend"],
  searches: [{ query, ...filters }],
});

export const call =
  (tool: string, args: object): Reply =>
  () => ({ tool, args });

export const recommend =
  (summary: string, { reason = "A good match for what you asked.", pauseBefore = "" } = {}): Reply =>
  (refs) => ({
    tool: "shopping_summary",
    args: { items: refs.slice(0, 3).map((ref) => ({ ref, reason })), summary },
    pauseBefore,
  });
