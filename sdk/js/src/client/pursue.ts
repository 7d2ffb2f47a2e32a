// Tickets and placements are both made with a key, watched until they end, and withdrawn on request.

import type { CallOptions } from "@connectrpc/connect";
import { brokenStream, isTooLate } from "../shared/calls.js";
import { onAbort, sleep } from "../shared/waiting.js";
import type { Control } from "./control.js";

interface Pursued {
  readonly id: string;
  readonly state: string;
  readonly endTime?: unknown;
}

export interface Pursuit<Item extends Pursued> {
  /** Makes or finds the record. */
  begin(options: CallOptions): Promise<Item | undefined>;
  watch(id: string, options: CallOptions): AsyncIterable<Item | undefined>;
  /** Gets each record that comes, repeats included. */
  seen(record: Item): void;
  /** Without it, stopping only stops the watching. id is undefined if `begin` had no answer. */
  withdraw?(id: string | undefined, options: CallOptions): Promise<unknown>;
  /** The final state that gives a result. */
  readonly success: string;
}

/** How long a caller who has stopped waits for Berth to confirm. The withdrawal goes on after that. */
const confirmationMs = 5000;
const searchIntervalMs = 1000;

/** Returns the final record. Once `stop` has aborted it throws the reason instead, unless the record succeeded all the same. */
export async function pursue<Item extends Pursued>(control: Control, pursuit: Pursuit<Item>, stop: AbortSignal): Promise<Item> {
  stop.throwIfAborted();
  const abandoned = new AbortController();
  let latest: Item | undefined;
  let withdrawing = false;
  let impatience: ReturnType<typeof setTimeout> | undefined;

  function abandonSoon(): void {
    impatience ??= setTimeout(() => abandoned.abort(stop.reason), confirmationMs);
  }

  function withdraw(): void {
    const { withdraw } = pursuit;
    if (!withdraw) return abandoned.abort(stop.reason);
    abandonSoon();
    if (!latest || latest.endTime || withdrawing) return;
    const asked = latest;
    withdrawing = true;
    control.call((options) => withdraw(asked.id, options)).catch((error: unknown) => {
      if (!isTooLate(error)) return abandoned.abort(stop.reason);
      clearTimeout(impatience);
      [impatience, withdrawing] = [undefined, false];
      // A ticket whose placement fails may search again.
      if (latest && latest.state !== asked.state) see(latest);
    });
  }

  function see(record: Item): void {
    latest = record;
    pursuit.seen(record);
    if (stop.aborted && !record.endTime) withdraw();
  }

  const stopListening = onAbort(stop, withdraw);
  try {
    const first = await begin(control, pursuit, stop, abandoned.signal);
    see(first);
    const final = first.endTime ? first : await watchToEnd(control, pursuit, first.id, see, abandoned.signal);
    if (final.state !== pursuit.success) stop.throwIfAborted();
    return final;
  } catch (error) {
    const { withdraw } = pursuit;
    if (stop.aborted && !latest && withdraw) control.call((options) => withdraw(undefined, options)).catch(() => {});
    throw stop.aborted ? stop.reason : error;
  } finally {
    stopListening();
    clearTimeout(impatience);
  }
}

/** `stop` prevents further tries but lets one finish, so that a withdrawal cannot overtake it. */
async function begin<Item extends Pursued>(control: Control, pursuit: Pursuit<Item>, stop: AbortSignal, abandoned: AbortSignal): Promise<Item> {
  for (;;) {
    const record = await control.call((options) => {
      stop.throwIfAborted();
      return pursuit.begin(options);
    }, abandoned);
    if (record) return record;
    await sleep(searchIntervalMs, stop);
  }
}

function watchToEnd<Item extends Pursued>(
  control: Control,
  pursuit: Pursuit<Item>,
  id: string,
  see: (record: Item) => void,
  abandoned: AbortSignal,
): Promise<Item> {
  return control.call(async (options, heard) => {
    for await (const record of pursuit.watch(id, options)) {
      heard();
      if (!record) continue;
      see(record);
      if (record.endTime) return record;
    }
    throw brokenStream();
  }, abandoned);
}

/** Runs work with a controller that aborts when the caller's signal does. */
export async function stoppable<Result>(signal: AbortSignal | undefined, work: (stop: AbortController) => Promise<Result>): Promise<Result> {
  const stop = new AbortController();
  const stopListening = onAbort(signal, () => stop.abort(signal?.reason));
  try {
    return await work(stop);
  } finally {
    stopListening();
  }
}

/** Passes on only what differs from the last, and stops if the hook throws. */
export function changesOnly<Update>(hook: (update: Update) => unknown, stop: AbortController): (update: Update) => void {
  let last = "";
  return (update) => {
    const text = JSON.stringify(update);
    if (text === last) return;
    last = text;
    (async () => hook(update))().catch((error: unknown) => stop.abort(error));
  };
}
