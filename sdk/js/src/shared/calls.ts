// What both sides know about Connect calls: keys, reasons, and which failures pass.

import { create, toBinary } from "@bufbuild/protobuf";
import { Code, ConnectError, type Interceptor } from "@connectrpc/connect";
import { ErrorInfoSchema } from "../generated/berth/v1/common_pb.js";
import { BerthError } from "./error.js";

/** Browsers offer `randomUUID` only on secure pages. */
export function randomKey(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Refuses a request that cannot be encoded, which would otherwise look like a broken connection and be repeated. */
export const checkEncoding: Interceptor = (next) => (request) => {
  if (request.stream) return next(request);
  try {
    toBinary(request.method.input, create(request.method.input, request.message));
  } catch (error) {
    const detail = { desc: ErrorInfoSchema, value: { reason: "invalid_argument" } };
    throw new ConnectError(ConnectError.from(error).rawMessage, Code.InvalidArgument, undefined, [detail]);
  }
  return next(request);
};

/** The error of a stream that ended although it should not have. */
export function brokenStream(): ConnectError {
  return new ConnectError("the stream ended early", Code.Unavailable);
}

function reasonOf(error: ConnectError): string | undefined {
  return error.metadata.get("Berth-Reason") ?? error.findDetails(ErrorInfoSchema)[0]?.reason;
}

const refusals = [Code.InvalidArgument, Code.ResourceExhausted, Code.Unimplemented, Code.Unauthenticated, Code.PermissionDenied];

/** Whether the same call may succeed later: the other side was away, or the connection broke. */
export function isTransient(error: unknown): boolean {
  if (!(error instanceof ConnectError)) return false;
  if (reasonOf(error)) return error.code === Code.Unavailable;
  // Connect gives a broken connection almost any code. Only an answer has headers.
  return !(error.metadata.has("Content-Type") && refusals.includes(error.code));
}

/** Turns Connect's errors into ours, and leaves all others as they are. */
export function translate(error: unknown): unknown {
  if (!(error instanceof ConnectError)) return error;
  const codeName = Code[error.code].replace(/\B[A-Z]/g, "_$&").toLowerCase();
  return new BerthError(reasonOf(error) ?? (isTransient(error) ? "unavailable" : codeName), error.rawMessage, { cause: error });
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof BerthError && error.code === code;
}

/** Whether a translated error says that the record has moved on to a state which does not allow the call. */
export function isTooLate(error: unknown): boolean {
  return error instanceof BerthError && error.cause instanceof ConnectError && error.cause.code === Code.FailedPrecondition;
}
