package vstate;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What a record of a store's feed holds, besides the key and its versions, and how many are kept.
 *
 * @param newPayload adds the payload after the write
 * @param oldPayload adds the payload before it
 * @param length is about how many records the feed keeps: 0 is no such bound, and {@link #KEEP_ALL}
 *     none at all
 * @param bytes is about how large the feed gets: 0 is no such bound
 */
public record Log(
    boolean newPayload,
    boolean oldPayload,
    List<String> picks,
    Map<String, String> fields,
    long length,
    long bytes) {
  public static final long KEEP_ALL = -1;
  public static final Log DEFAULT = new Log(true, false, List.of(), Map.of(), 0, 128 << 20);

  /** The same, with or without the payloads after and before a write. */
  public Log withPayloads(boolean after, boolean before) {
    return new Log(after, before, picks, fields, length, bytes);
  }

  /** The same, with these members of the entry. */
  public Log withPicks(String... sources) {
    return new Log(newPayload, oldPayload, List.of(sources), fields, length, bytes);
  }

  /** The same, with this text in every record. */
  public Log withFields(Map<String, String> others) {
    return new Log(newPayload, oldPayload, picks, Map.copyOf(others), length, bytes);
  }

  /** The same, for a feed that keeps about this many records. */
  public Log withLength(long records) {
    return new Log(newPayload, oldPayload, picks, fields, records, bytes);
  }

  /** The same, for a feed that keeps about this many bytes. */
  public Log withBytes(long most) {
    return new Log(newPayload, oldPayload, picks, fields, length, most);
  }

  List<String> words() {
    List<String> words = recordWords("LOG", length, bytes, fields);
    if (newPayload) {
      words.add("NEW");
    }
    if (oldPayload) {
      words.add("OLD");
    }
    words.addAll(new Clauses().pick(picks.toArray(String[]::new)).words());
    return words;
  }

  /** Sorts the fields, since a receipt answers only the same bytes. */
  static List<String> recordWords(
      String step, long length, long bytes, Map<String, String> fields) {
    Arguments.require(length >= KEEP_ALL && bytes >= 0, "a stream's bound can't be negative");
    List<String> words = new ArrayList<>(List.of(step));
    if (length > 0) {
      words.addAll(List.of("MAXLEN", "~", Long.toString(length)));
    }
    if (bytes > 0 && length != KEEP_ALL) {
      words.addAll(List.of("MAXBYTES", Long.toString(bytes)));
    }
    new TreeMap<>(fields).forEach((name, value) -> words.addAll(List.of("FIELD", name, value)));
    return words;
  }
}
