package vstate;

import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Conditions, edits, picks and the options of a write. A source or a target is a JSON Pointer or a
 * JSONPath, to which {@link #first} and its kin can add a keyword. Operands are JSON text, so a
 * string needs its quotes: see {@link #text}.
 */
public final class Clauses {
  private static final List<String> KEYWORDS = List.of("WAS ", "FIRST ", "COUNT ", "OPTIONAL ");

  private final List<String> words = new ArrayList<>();
  private final List<String> picks = new ArrayList<>();
  private Duration ttl;

  /** The JSON text of the members that were found, by their sources. */
  public record Picked(long version, Map<String, String> members) {}

  /** A string as JSON text, for an operand or for a literal in a path's filter. */
  public static String text(String string) {
    StringBuilder json = new StringBuilder("\"");
    for (char next : string.toCharArray()) {
      if (next < ' ') {
        json.append("\\u%04x".formatted((int) next));
      } else {
        json.append(next == '"' || next == '\\' ? "\\" : "").append(next);
      }
    }
    return json.append('"').toString();
  }

  /** Only the first value that the path selects. */
  public static String first(String path) {
    return "FIRST " + path;
  }

  /** The number of the path's matches, to pick or to test. */
  public static String count(String path) {
    return "COUNT " + path;
  }

  /** A target that may select nothing, without the edit being refused. */
  public static String optional(String path) {
    return "OPTIONAL " + path;
  }

  /** A pick from the payload before the write. */
  public static String was(String source) {
    return "WAS " + source;
  }

  /** The operand for the server's Unix time in milliseconds, plus an offset. */
  public static String now(Duration offset) {
    return (offset.toMillis() < 0 ? "NOW" : "NOW+") + offset.toMillis();
  }

  /** A condition with the test EQ, NE, LT, LE, GT, GE or IN. */
  public Clauses when(String source, String test, String json) {
    return add("IF").at(source).add(test, json);
  }

  /** A condition with the test PRESENT or ABSENT. */
  public Clauses when(String source, String test) {
    return add("IF").at(source).add(test);
  }

  /** Holds if the same {@code when} wouldn't. */
  public Clauses whenNot(String source, String test, String json) {
    return add("IF", "NOT").at(source).add(test, json);
  }

  /** Holds if the same {@code when} wouldn't. */
  public Clauses whenNot(String source, String test) {
    return add("IF", "NOT").at(source).add(test);
  }

  /** Sets a member. */
  public Clauses put(String target, String json) {
    return add("PUT").at(target).add(json);
  }

  /** Sets a member that isn't there. */
  public Clauses putDefault(String target, String json) {
    return add("DEFAULT").at(target).add(json);
  }

  /** Sets a member, unless it is at or below the value. */
  public Clauses min(String target, String json) {
    return add("MIN").at(target).add(json);
  }

  /** Sets a member, unless it is at or above the value. */
  public Clauses max(String target, String json) {
    return add("MAX").at(target).add(json);
  }

  /** Adds to a number. */
  public Clauses incr(String target, Number number) {
    return add("INCR").at(target).add(number.toString());
  }

  /** Adds an element to an array. */
  public Clauses append(String target, String json) {
    return add("APPEND").at(target).add(json);
  }

  /** Removes a member. */
  public Clauses remove(String target) {
    return add("REMOVE").at(target);
  }

  /** Asks for members as they are after the write, or with {@link #was} before it. */
  public Clauses pick(String... sources) {
    for (String source : sources) {
      picks.add(source);
      (source.startsWith("WAS ") ? this : add("PICK")).at(source);
    }
    return this;
  }

  /** Gives the entry this TTL. Null leaves that to the operation. */
  public Clauses ttl(Duration ttl) {
    this.ttl = ttl;
    return this;
  }

  /** Makes the TTL apply only if the write creates the key. */
  public Clauses ifNew() {
    return add("IFNEW");
  }

  /** Leaves out a write that would change no byte, so that the version stays. */
  public Clauses ifChanged() {
    return add("IFCHANGED");
  }

  /** The options as the server takes them. */
  public List<String> words() {
    return words(List.of());
  }

  List<String> words(List<String> usualExpiry) {
    List<String> all = new ArrayList<>(words);
    all.addAll(expiry(usualExpiry));
    return all;
  }

  List<String> expiry(List<String> usual) {
    return ttl == null ? usual : List.of("PX", Long.toString(ttl.toMillis()));
  }

  boolean hasPicks() {
    return !picks.isEmpty();
  }

  /** Pairs the picks with the reply to them. */
  public Picked picked(Outcome outcome) {
    return new Picked(outcome.version(), members(outcome.fetched()));
  }

  Map<String, String> members(Object fetched) {
    Map<String, String> members = new LinkedHashMap<>();
    List<?> texts = fetched instanceof List<?> list ? list : List.of();
    for (int i = 0; i < texts.size(); i++) {
      if (texts.get(i) != null) {
        members.put(picks.get(i), Outcome.text(texts.get(i)));
      }
    }
    return members;
  }

  /** A pointer begins with "/" and a path with "$", so neither is taken for a keyword. */
  private Clauses at(String source) {
    for (String keyword : KEYWORDS) {
      if (source.startsWith(keyword)) {
        return add(keyword.strip()).at(source.substring(keyword.length()));
      }
    }
    return add(source);
  }

  private Clauses add(String... more) {
    words.addAll(List.of(more));
    return this;
  }
}
