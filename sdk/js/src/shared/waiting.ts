/** Calls listener once the signal has aborted, at once if it already has. Returns what stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  else signal?.addEventListener("abort", listener, { once: true });
  return () => signal?.removeEventListener("abort", listener);
}

/** Rejects with the signal's reason if that aborts first. */
export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      stopListening();
      resolve();
    }, milliseconds);
    const stopListening = onAbort(signal, () => {
      clearTimeout(timer);
      reject(signal?.reason);
    });
  });
}

/** A pause that doubles with each failure in a row, with jitter so that clients do not return together. */
export function backoff(failures: number, shortest: number, longest: number): number {
  return Math.min(shortest * 2 ** failures, longest) * (0.5 + Math.random() / 2);
}
