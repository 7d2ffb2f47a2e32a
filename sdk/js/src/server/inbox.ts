import type { Data } from "../shared/types.js";

const maxUnfinished = 16;

/** One player's messages. It stops reading while the game is behind, so that a flood costs neither memory nor calls to Berth. */
export class Inbox {
  readonly #source: { pause(): void; resume(): void };
  readonly #waiting: Data[] = [];
  #handle?: (data: Data) => Promise<unknown>;
  #unfinished = 0;

  constructor(source: { pause(): void; resume(): void }) {
    this.#source = source;
  }

  add(data: Data): void {
    this.#waiting.push(data);
    this.#deliver();
  }

  /** Messages wait until this is called. handle must not reject. */
  open(handle: (data: Data) => Promise<unknown>): void {
    this.#handle = handle;
    this.#deliver();
  }

  #deliver(): void {
    while (this.#handle && this.#unfinished < maxUnfinished) {
      const data = this.#waiting.shift();
      if (data === undefined) break;
      this.#unfinished++;
      void this.#handle(data).then(() => {
        this.#unfinished--;
        this.#deliver();
      });
    }
    if (this.#waiting.length > 0) this.#source.pause();
    else this.#source.resume();
  }
}
