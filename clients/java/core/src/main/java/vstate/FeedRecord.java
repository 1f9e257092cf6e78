package vstate;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A record of a stream. */
record FeedRecord(String id, Map<String, byte[]> fields) {
  /** Takes a list of an id, and a list of names and values in turn. */
  static FeedRecord of(Object reply) {
    List<?> parts = (List<?>) reply;
    List<?> words = (List<?>) parts.get(1);
    Map<String, byte[]> fields = new LinkedHashMap<>();
    for (int at = 0; at < words.size(); at += 2) {
      fields.put(Outcome.text(words.get(at)), (byte[]) words.get(at + 1));
    }
    return new FeedRecord(Outcome.text(parts.get(0)), fields);
  }

  /** Null if there is no such field. */
  String text(String name) {
    return Outcome.text(fields.get(name));
  }

  /** Null if there is no such field, or it isn't an integer. */
  Long number(String name) {
    try {
      return fields.containsKey(name) ? Long.valueOf(text(name)) : null;
    } catch (NumberFormatException other) {
      return null;
    }
  }

  long size() {
    return fields.values().stream().mapToLong(value -> value.length).sum();
  }

  /** Tells it from a record that another primary has given the same id. */
  List<String> mark() {
    return Arrays.asList(text("key"), text("op"), text("version"));
  }

  boolean isReset() {
    return fields.size() == 1 && "reset".equals(text("op"));
  }

  /** Whether it tells of a write, as a record from someone's EMIT doesn't. */
  boolean isWrite() {
    return fields.containsKey("key")
        && number("more") != null
        && Arrays.asList("create", "update", "delete").contains(text("op"));
  }

  boolean endsTransaction() {
    return isWrite() && number("more") == 0;
  }
}
