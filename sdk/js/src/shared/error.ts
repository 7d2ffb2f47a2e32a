/** A refusal by Berth or by a game, or the end of a ticket or placement that gave no session. */
export class BerthError extends Error {
  override readonly name = "BerthError";
  /** The exact cause, such as `seat_expired` or `backfill_not_enabled`. Later versions may add causes. */
  readonly code: string;

  constructor(code: string, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}
