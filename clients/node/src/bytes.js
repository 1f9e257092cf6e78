// From the server's bytes to text, without losing any.
import { isUtf8 } from "node:buffer";

/**
 * Bytes that aren't UTF-8 give lone surrogates, so that their text equals no other, and can be told.
 * @param {Buffer} bytes
 */
export function textOf(bytes) {
  if (isUtf8(bytes)) return bytes.toString();
  const escape = (/** @type {string} */ byte) => String.fromCharCode(0xdc00 + byte.charCodeAt(0));
  return bytes.toString("latin1").replace(/[\x80-\xff]/g, escape);
}

/** A reply, with text in place of its bytes. @param {unknown} reply @returns {any} */
export function withText(reply) {
  if (Array.isArray(reply)) return reply.map(withText);
  return Buffer.isBuffer(reply) ? textOf(reply) : reply;
}
