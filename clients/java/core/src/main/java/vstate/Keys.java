package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.util.List;

/** Names for the keys that a store makes itself, and patterns for the keys that it lists. */
final class Keys {
  /** Is in the name of every key that a store makes, so that a listing can pass over them. */
  static final String OWN = ":vstate-once:";

  static final int SLOTS = 16384;

  private Keys() {}

  /** The part of the key that decides its cluster slot: its hash tag, or else all of it. */
  static String hashed(String key) {
    int open = key.indexOf('{');
    int close = key.indexOf('}', open + 1);
    return open >= 0 && close > open + 1 ? key.substring(open + 1, close) : key;
  }

  static int slot(String key) {
    return crc16(hashed(key), 0) % SLOTS;
  }

  /** A key in the same slot. It begins with {@code key}, so that the same ACL patterns allow it. */
  static String beside(String key, String name) {
    if (!key.isEmpty() && key.indexOf('{') < 0 && key.indexOf('}') < 0) {
      return key + OWN + "{" + key + "}:" + name;
    }
    if (hashed(key).length() < key.length()) {
      return key + OWN + name;
    }
    // Stray braces would spoil a hash tag, so this looks for an ending that gives the same slot.
    String stem = key + OWN + name + ":";
    int slot = slot(key);
    int crc = crc16(stem, 0);
    int ending = 0;
    while (crc16(Integer.toString(ending), crc) % SLOTS != slot) {
      ending++;
    }
    return stem + ending;
  }

  /** The arguments of a SCAN for the strings under a prefix. */
  static List<String> scan(String cursor, String prefix) {
    String pattern = prefix.replaceAll("[\\\\*?\\[\\]]", "\\\\$0") + "*";
    return List.of(cursor, "MATCH", pattern, "COUNT", "1000", "TYPE", "string");
  }

  /** A byte that isn't UTF-8 becomes half of a surrogate pair, so no two keys get the same name. */
  static String name(byte[] key) {
    CharsetDecoder decoder = UTF_8.newDecoder();
    ByteBuffer left = ByteBuffer.wrap(key);
    CharBuffer name = CharBuffer.allocate(key.length);
    while (decoder.decode(left, name, true).isError()) {
      name.put((char) (Character.MIN_LOW_SURROGATE | left.get() & 0xff));
    }
    return name.flip().toString();
  }

  /** The reverse of {@link #name}. */
  static byte[] bytes(String name) {
    ByteArrayOutputStream key = new ByteArrayOutputStream(name.length());
    int from = 0;
    for (int at; (at = Json.loneSurrogate(name, from)) >= 0; from = at + 1) {
      key.writeBytes(name.substring(from, at).getBytes(UTF_8));
      key.write(name.charAt(at));
    }
    key.writeBytes(name.substring(from).getBytes(UTF_8));
    return key.toByteArray();
  }

  /** The cluster's checksum, XMODEM, carried on from {@code crc}. */
  private static int crc16(String text, int crc) {
    for (byte next : text.getBytes(UTF_8)) {
      crc ^= (next & 0xff) << 8;
      for (int bit = 0; bit < 8; bit++) {
        crc = (crc << 1 ^ (crc >> 15) * 0x1021) & 0xffff;
      }
    }
    return crc;
  }
}
