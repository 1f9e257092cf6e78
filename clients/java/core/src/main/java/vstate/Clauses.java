package vstate;

import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Conditions, edits, picks and the options of a write. A source or a target is a JSON Pointer or a
 * JSONPath, to which {@link #first} and its kin can add a keyword. Put a caller's values into them
 * with {@link #pointer} and {@link #path}. Operands are JSON text, so a string needs its quotes:
 * see {@link #text}.
 */
public final class Clauses {
  private static final List<String> KEYWORDS = List.of("FIRST", "COUNT", "OPTIONAL");
  private static final String CHOSEN = "@";

  private final List<String> words = new ArrayList<>();
  private final List<String> picks = new ArrayList<>();
  private Duration ttl;

  /** The JSON text of the members that were found, by their sources. */
  public record Picked(long version, Map<String, String> members) {}

  /** A string as JSON text, for an operand. */
  public static String text(String string) {
    return Json.quote(string);
  }

  /**
   * Puts each value in the place of a <code>{}</code> in the template, as a literal that can't
   * change what the path means: <code>path("$.tasks[?@.id=={}].state", id)</code>.
   *
   * @param values are strings, finite numbers, booleans or null
   */
  public static String path(String template, Object... values) {
    return Sources.path(template, values == null ? new Object[1] : values);
  }

  /** A JSON Pointer of one or more names and indexes: {@code pointer("holders", name)}. */
  public static String pointer(Object... names) {
    return Sources.pointer(names);
  }

  /** Only the first value that the path selects. */
  public static String first(String path) {
    return "FIRST " + path;
  }

  /** The first n records that the path matches, for {@link #forEach}. */
  public static String first(String path, int n) {
    Arguments.require(n >= 1, "the number of records must be at least 1, and is %d", n);
    return first(n == 1 ? path : n + " " + path);
  }

  /** The number of the path's matches, to pick or to test. */
  public static String count(String path) {
    return "COUNT " + path;
  }

  /** A target or a {@link #forEach} that may select nothing, without the edit being refused. */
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

  /**
   * The operand of an {@link #append} for each record that {@link #forEach} chooses, as it was
   * before the edits. It isn't JSON, so no value's text equals it.
   */
  public static String chosen() {
    return CHOSEN;
  }

  /**
   * Decodes each record that "@" or a path has picked, as a store does a payload. The encoder shows
   * whether the decoder has rounded a number.
   */
  public static <R> List<R> records(
      String picked, Function<? super R, String> encoder, Function<String, R> decoder) {
    return Records.decode(picked, encoder, decoder);
  }

  /**
   * Chooses the records of an edit, at which targets and picks that begin with "@" start. The path
   * may be from {@link #first} or {@link #optional}.
   */
  public Clauses forEach(String path) {
    words.addAll(0, Records.forWords(path));
    return this;
  }

  /** The same, but if the path matches nothing, this is appended to its array and is the record. */
  public Clauses forEach(String path, String orJson) {
    words.addAll(0, Records.forWords(path, "OR", operand("OR", orJson)));
    return this;
  }

  /** A condition with the test EQ, NE, LT, LE, GT, GE or IN. */
  public Clauses when(String source, String test, String json) {
    return add("IF", source, Arguments.test(test, true), json);
  }

  /** A condition with the test PRESENT or ABSENT. */
  public Clauses when(String source, String test) {
    return add("IF", source, Arguments.test(test, false));
  }

  /** Holds if the same {@code when} wouldn't. */
  public Clauses whenNot(String source, String test, String json) {
    return add("IF NOT", source, Arguments.test(test, true), json);
  }

  /** Holds if the same {@code when} wouldn't. */
  public Clauses whenNot(String source, String test) {
    return add("IF NOT", source, Arguments.test(test, false));
  }

  /** Sets a member. */
  public Clauses put(String target, String json) {
    return add("PUT", target, json);
  }

  /** Sets a member that isn't there. */
  public Clauses putDefault(String target, String json) {
    return add("DEFAULT", target, json);
  }

  /** Sets a member, unless it is at or below the value. */
  public Clauses min(String target, String json) {
    return add("MIN", target, json);
  }

  /** Sets a member, unless it is at or above the value. */
  public Clauses max(String target, String json) {
    return add("MAX", target, json);
  }

  /** Adds to a number. */
  public Clauses incr(String target, Number number) {
    return add("INCR", target, Arguments.number(number, target));
  }

  /** Adds an element to an array. */
  public Clauses append(String target, String json) {
    return add("APPEND", target, json);
  }

  /** Removes a member. */
  public Clauses remove(String target) {
    return add("REMOVE", target);
  }

  /** Asks for members as they are after the write, or with {@link #was} before it. */
  public Clauses pick(String... sources) {
    for (String source : sources) {
      boolean earlier = source.startsWith("WAS ");
      add(earlier ? "WAS" : "PICK", earlier ? source.substring("WAS ".length()) : source);
      picks.add(source);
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
    return flag("IFNEW");
  }

  /** Leaves out a write that would change no byte, so that the version stays. */
  public Clauses ifChanged() {
    return flag("IFCHANGED");
  }

  /** The options as the server takes them. */
  List<String> words() {
    return words(List.of());
  }

  List<String> words(List<String> usualExpiry) {
    List<String> all = new ArrayList<>(words);
    all.addAll(expiry(usualExpiry));
    return all;
  }

  List<String> expiry(List<String> usual) {
    return ttl == null ? usual : List.of("PX", Arguments.millis(ttl, "a TTL"));
  }

  boolean hasPicks() {
    return !picks.isEmpty();
  }

  /** Pairs the picks with the reply to them. */
  Picked picked(Outcome outcome) {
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

  /**
   * Adds a whole clause or nothing. A pointer begins with "/" and a path with "$" or "@", so
   * neither is taken for a keyword.
   */
  private Clauses add(String name, String source, String... operands) {
    List<String> clause = new ArrayList<>(List.of(name.split(" ")));
    String rest = source;
    for (int gap; (gap = rest.indexOf(' ')) > 0 && KEYWORDS.contains(rest.substring(0, gap)); ) {
      clause.add(rest.substring(0, gap));
      rest = rest.substring(gap + 1);
    }
    Arguments.require(
        !clause.contains("FIRST") || rest.isEmpty() || !Character.isDigit(rest.charAt(0)),
        "only forEach takes first with a number of records");
    clause.add(Arguments.source(rest));
    for (String json : operands) {
      clause.add(operand(name, json));
    }
    words.addAll(clause);
    return this;
  }

  private static String operand(String clause, String json) {
    Arguments.require(
        !json.equals(CHOSEN) || clause.equals("APPEND"),
        "chosen() can only be the value of an append");
    return json;
  }

  private Clauses flag(String name) {
    words.add(name);
    return this;
  }
}
