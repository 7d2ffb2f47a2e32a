import { readFileSync } from "node:fs";
import { Agent as SocketPool } from "node:https";
import { type Client, createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";
import { ServerSDKService, type WatchResponse } from "../generated/berth/v1/serversdk_pb.js";
import { brokenStream, checkEncoding, isTransient, translate } from "../shared/calls.js";
import { BerthError } from "../shared/error.js";
import { backoff, sleep } from "../shared/waiting.js";

export type Service = Client<typeof ServerSDKService>;

/** The link to the agent that started this process. */
export class Agent {
  readonly #sockets: SocketPool;
  readonly #service: Service;
  #closed = false;

  constructor() {
    const { BERTH_SDK_URL: baseUrl, BERTH_SDK_TOKEN: token, BERTH_SDK_CA_FILE: caFile } = process.env;
    if (!baseUrl || !token) {
      throw new BerthError("not_hosted", 'this program must be started by Berth, from a game with "ready: {sdk: berth}"');
    }
    const authorize: Interceptor = (next) => (request) => {
      request.header.set("Authorization", `Bearer ${token}`);
      return next(request);
    };
    this.#sockets = new SocketPool({ keepAlive: true, maxFreeSockets: 8, ca: caFile ? readFileSync(caFile) : undefined });
    const nodeOptions = { agent: this.#sockets };
    this.#service = createClient(
      ServerSDKService,
      createConnectTransport({ baseUrl, httpVersion: "1.1", nodeOptions, interceptors: [checkEncoding, authorize] }),
    );
  }

  /** Repeats attempt while Berth is away. The signal ends the pauses; attempt decides whether it also ends a call under way. */
  async call<Result>(attempt: (service: Service) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    for (let failures = 0; ; failures++) {
      signal?.throwIfAborted();
      if (this.#closed) throw new BerthError("session_not_active", "the server has ended");
      try {
        return await attempt(this.#service);
      } catch (error) {
        signal?.throwIfAborted();
        if (!isTransient(error)) throw translate(error);
      }
      await sleep(backoff(failures, 20, 500), signal);
    }
  }

  /** Passes on each view, across restarts of the agent. It ends only by rejecting. */
  watch(seen: (view: WatchResponse) => void): Promise<never> {
    return this.call(async (service) => {
      for await (const view of service.watch({})) seen(view);
      throw brokenStream();
    });
  }

  close(): void {
    this.#closed = true;
    this.#sockets.destroy();
  }
}
