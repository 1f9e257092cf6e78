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
 * @param length is about how many records the feed keeps, or {@link #KEEP_ALL}
 */
public record Log(
    boolean newPayload,
    boolean oldPayload,
    List<String> picks,
    Map<String, String> fields,
    long length) {
  public static final long KEEP_ALL = -1;
  public static final Log DEFAULT = new Log(true, false, List.of(), Map.of(), 100_000);

  /** The same, with or without the payloads after and before a write. */
  public Log withPayloads(boolean after, boolean before) {
    return new Log(after, before, picks, fields, length);
  }

  /** The same, with these members of the entry. */
  public Log withPicks(String... sources) {
    return new Log(newPayload, oldPayload, List.of(sources), fields, length);
  }

  /** The same, with this text in every record. */
  public Log withFields(Map<String, String> others) {
    return new Log(newPayload, oldPayload, picks, Map.copyOf(others), length);
  }

  /** The same, for a feed that keeps about this many records. */
  public Log withLength(long records) {
    return new Log(newPayload, oldPayload, picks, fields, records);
  }

  List<String> words() {
    List<String> words = recordWords("LOG", length, fields);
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
  static List<String> recordWords(String step, long length, Map<String, String> fields) {
    List<String> words = new ArrayList<>(List.of(step));
    if (length != KEEP_ALL) {
      words.addAll(List.of("MAXLEN", "~", Long.toString(length)));
    }
    new TreeMap<>(fields).forEach((name, value) -> words.addAll(List.of("FIELD", name, value)));
    return words;
  }
}
