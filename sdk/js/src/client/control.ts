import { type CallOptions, type Client, createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { MatchmakingService } from "../generated/berth/v1/matchmaking_pb.js";
import { PlacementService } from "../generated/berth/v1/placement_pb.js";
import { SessionService } from "../generated/berth/v1/session_pb.js";
import { checkEncoding, hasCode, isTransient, translate } from "../shared/calls.js";
import { BerthError } from "../shared/error.js";
import { backoff, onAbort, sleep } from "../shared/waiting.js";
import type { ClientOptions } from "./types/client.js";

/** One try of a call. A stream calls `heard` for each message, which starts the patience afresh. */
export type Attempt<Result> = (options: CallOptions, heard: () => void) => Promise<Result>;

const patienceMs = 120_000;
/** A browser shows a wrong address, a refused origin and an outage alike. */
const firstContactMs = 10_000;
/** A connection that died with a change of network stays silent, so a quiet one is opened again. */
const silenceMs = 30_000;
/** A write that is reported as failed may have gone through, which control knows two writes later. */
const storeTries = 4;

/** Control's services, as one player reaches them. */
export class Control {
  readonly matchmaking: Client<typeof MatchmakingService>;
  readonly placements: Client<typeof PlacementService>;
  readonly sessions: Client<typeof SessionService>;
  readonly #options: ClientOptions;
  #token?: Promise<string>;
  #reached = false;

  constructor(options: ClientOptions) {
    if (!/^https?:\/\/[^/]/.test(options.url)) {
      throw new BerthError("invalid_argument", `"${options.url}" is not a URL such as http://127.0.0.1:7700`);
    }
    // Berth refuses unknown JSON fields, which a newer client may send.
    const transport = createConnectTransport({ baseUrl: options.url, useBinaryFormat: true, interceptors: [checkEncoding] });
    this.matchmaking = createClient(MatchmakingService, transport);
    this.placements = createClient(PlacementService, transport);
    this.sessions = createClient(SessionService, transport);
    this.#options = options;
  }

  /** Repeats attempt through outages, rate limits and the end of a token. It must be safe to repeat. */
  async call<Result>(attempt: Attempt<Result>, signal?: AbortSignal): Promise<Result> {
    const afresh = () => ({ since: Date.now(), failures: 0, storeFailures: 0, renewed: false });
    let trouble = afresh();
    for (;;) {
      signal?.throwIfAborted();
      const token = this.#currentToken();
      try {
        return await this.#try(attempt, await token, () => (trouble = afresh()), signal);
      } catch (thrown) {
        signal?.throwIfAborted();
        const error = translate(thrown);
        const limited = hasCode(error, "rate_limited");
        if (error instanceof BerthError && error.code !== "unavailable") this.#reached = true;
        if (hasCode(error, "unauthenticated") && typeof this.#options.token === "function" && !trouble.renewed) {
          trouble.renewed = true;
          if (this.#token === token) this.#token = undefined;
          continue;
        }
        if (!limited && !isTransient(thrown)) throw error;
        if (hasCode(error, "store_failed") && ++trouble.storeFailures === storeTries) throw error;
        if (Date.now() - trouble.since > (this.#reached ? patienceMs : firstContactMs)) throw this.#explain(error);
        await sleep(backoff(trouble.failures++, hasCode(error, "overloaded") ? 2000 : limited ? 250 : 50, 2000), signal);
      }
    }
  }

  async #try<Result>(attempt: Attempt<Result>, token: string, heard: () => void, signal?: AbortSignal): Promise<Result> {
    const over = new AbortController();
    const stopListening = onAbort(signal, () => over.abort());
    const limitSilence = () => setTimeout(() => over.abort("there was no answer"), this.#reached ? silenceMs : firstContactMs);
    let silence = limitSilence();
    try {
      const result = await attempt({ signal: over.signal, headers: { Authorization: `Bearer ${token}` } }, () => {
        this.#reached = true;
        clearTimeout(silence);
        silence = limitSilence();
        heard();
      });
      this.#reached = true;
      return result;
    } finally {
      clearTimeout(silence);
      stopListening();
      // A stream that is left early would count against the token's open calls.
      over.abort();
    }
  }

  #currentToken(): Promise<string> {
    const { token } = this.#options;
    const get = async (): Promise<string> => {
      const secret = (typeof token === "function" ? await token() : token)?.trim();
      if (!secret || !/^[!-~]+$/.test(secret)) throw new BerthError("invalid_argument", "the token is empty or malformed");
      return secret;
    };
    this.#token ??= get().catch((error: unknown) => {
      this.#token = undefined;
      throw error;
    });
    return this.#token;
  }

  #explain(error: unknown): unknown {
    if (this.#reached || !(error instanceof BerthError)) return error;
    const advice = "check the URL, the certificate and, for a browser, --cors-origin";
    return new BerthError(error.code, `${this.#options.url} does not answer (${error.message}); ${advice}`, { cause: error.cause });
  }
}
