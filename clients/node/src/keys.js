// Names for the keys that a store makes itself, and patterns for the keys that it lists.

/** Is in the name of every key that a store makes itself, so that a listing can pass over them. */
export const OWN = ":vstate-once:";
const SLOTS = 16384;

/** The part of the key that decides its cluster slot, if that isn't all of it. @param {string} key */
export function hashTag(key) {
  return /^[^{]*\{([^}]+)\}/.exec(key)?.[1];
}

/** @param {string} key */
export function slot(key) {
  return crc16(hashTag(key) ?? key, 0) % SLOTS;
}

/**
 * A key in the same slot. It begins with `key`, so that the same ACL patterns allow it.
 * @param {string} key @param {string} name
 */
export function beside(key, name) {
  if (/^[^{}]+$/.test(key)) return `${key}${OWN}{${key}}:${name}`;
  if (hashTag(key)) return key + OWN + name;
  // Stray braces would spoil a hash tag, so this looks for an ending that gives the same slot.
  const stem = `${key}${OWN}${name}:`;
  const [wanted, crc] = [slot(key), crc16(stem, 0)];
  let ending = 0;
  while (crc16(String(ending), crc) % SLOTS !== wanted) ending++;
  return stem + ending;
}

/** A pattern for SCAN. @param {string} prefix */
export function startingWith(prefix) {
  return prefix.replace(/[\\*?[\]]/g, "\\$&") + "*";
}

/** The cluster's checksum, XMODEM, carried on from `crc`. @param {string} text @param {number} crc */
function crc16(text, crc) {
  for (const byte of Buffer.from(text)) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
  }
  return crc;
}
