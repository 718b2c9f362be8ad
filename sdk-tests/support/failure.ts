import { expect } from "chai";

/** The error that a promise rejects with. The caller checks that it is the right one. */
export function rejectionOf<E = Error>(promise: Promise<unknown>): Promise<E> {
  return promise.then(
    () => expect.fail("it did not fail"),
    (error: E) => error,
  );
}

/** The message that a promise rejects with. A bug or a stalled clock is never the right one. */
export async function failureOf(promise: Promise<unknown>): Promise<string> {
  const { message } = await rejectionOf(promise);
  expect(message).not.to.match(/unexpected failure|virtual clock/);
  return message;
}
