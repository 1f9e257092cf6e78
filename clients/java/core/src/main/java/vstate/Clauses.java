package vstate;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Conditions, edits and picks, each on the member that a JSON Pointer names. Operands are JSON
 * text, so a string needs its quotes.
 */
public final class Clauses {
  private final List<String> words = new ArrayList<>();
  private final List<String> picks = new ArrayList<>();

  /** The JSON text of the members that were found, by their pointers. */
  public record Picked(long version, Map<String, String> members) {}

  /** A condition with the test EQ, NE, LT, LE, GT, GE or IN. */
  public Clauses when(String pointer, String test, String json) {
    return add("IF", pointer, test, json);
  }

  /** A condition with the test PRESENT or ABSENT. */
  public Clauses when(String pointer, String test) {
    return add("IF", pointer, test);
  }

  /** Sets a member. */
  public Clauses put(String pointer, String json) {
    return add("PUT", pointer, json);
  }

  /** Adds to a number. */
  public Clauses incr(String pointer, Number number) {
    return add("INCR", pointer, number.toString());
  }

  /** Adds an element to an array. */
  public Clauses append(String pointer, String json) {
    return add("APPEND", pointer, json);
  }

  /** Removes a member. */
  public Clauses remove(String pointer) {
    return add("REMOVE", pointer);
  }

  /** Asks for members as they are after the edit. */
  public Clauses pick(String... pointers) {
    for (String pointer : pointers) {
      picks.add(pointer);
      add("PICK", pointer);
    }
    return this;
  }

  /** The options as the server takes them. */
  public List<String> words() {
    return List.copyOf(words);
  }

  /** Pairs the picks with the reply to them. */
  public Picked picked(Outcome outcome) {
    Map<String, String> members = new LinkedHashMap<>();
    List<?> texts = outcome.fetched() instanceof List<?> list ? list : List.of();
    for (int i = 0; i < texts.size(); i++) {
      if (texts.get(i) != null) {
        members.put(picks.get(i), Outcome.text(texts.get(i)));
      }
    }
    return new Picked(outcome.version(), members);
  }

  private Clauses add(String... more) {
    words.addAll(List.of(more));
    return this;
  }
}
