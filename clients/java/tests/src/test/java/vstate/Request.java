package vstate;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** A call to the driver, or a step of one. */
record Request(
    String store,
    boolean cluster,
    int port,
    Integer replicaPort,
    String op,
    String key,
    String once,
    JsonElement feed,
    String shared,
    String to,
    String template,
    boolean hold,
    boolean step,
    boolean listen,
    boolean typed,
    boolean sentinel,
    long length,
    String witness,
    String after,
    String text,
    int attempts,
    long windowMs,
    long pauseMs,
    Long ttlMs,
    long timeoutMs,
    Integer clientTimeoutMs,
    Long resendMs,
    Long feedLength,
    Long feedBytes,
    Map<String, Integer> confirm,
    JsonObject spring,
    List<JsonElement> values,
    List<JsonElement> names,
    JsonObject value,
    JsonObject log,
    JsonObject edit,
    JsonObject options,
    JsonElement when,
    Map<String, String> fields,
    List<String> keys,
    List<String> witnesses,
    List<String> pick,
    List<String> into,
    List<Request> steps) {
  Retry retry() {
    Duration pause = Duration.ofMillis(pauseMs);
    return new Retry(attempts, Duration.ofMillis(windowMs), pause, pause);
  }

  /** Tells clients apart. A later case may use the port for another kind of server. */
  String servers() {
    return port + " " + clientTimeoutMs + (cluster ? " cluster" : sentinel ? " sentinel" : "");
  }

  Duration ttl() {
    return ttlMs == null ? null : Duration.ofMillis(ttlMs);
  }

  Duration timeout() {
    return Duration.ofMillis(timeoutMs);
  }

  /** Tells null, which is none, from absent. */
  String feedOr(String absent) {
    return feed == null ? absent : feed.isJsonNull() ? null : feed.getAsString();
  }

  Settings settings() {
    Log records = Log.DEFAULT.withLength(feedLength == null ? 0 : feedLength);
    records = feedBytes == null ? records : records.withBytes(feedBytes);
    if (log != null) {
      Request parts = Driver.GSON.fromJson(log, Request.class);
      records =
          records
              .withPayloads(log.get("new").getAsBoolean(), log.get("old").getAsBoolean())
              .withPicks(parts.pick.toArray(String[]::new))
              .withFields(parts.fields);
    }
    Settings settings = Settings.DEFAULT.withLog(records);
    settings = resendMs == null ? settings : settings.withResendTtl(Duration.ofMillis(resendMs));
    return confirm == null
        ? settings
        : settings.withConfirm(
            confirm.get("replicas"), Duration.ofMillis(confirm.get("timeoutMs")));
  }

  /** The values as a program would have them. */
  static Object[] plain(List<JsonElement> values) {
    return values.stream()
        .map(
            value ->
                value instanceof JsonPrimitive number && number.isNumber()
                    ? number.getAsBigDecimal()
                    : Driver.GSON.fromJson(value, Object.class))
        .toArray();
  }

  Clauses conditions() {
    Clauses clauses = new Clauses();
    add(clauses, "when", when);
    return clauses;
  }

  /** The parts of an edit, and the options of a write. */
  Clauses clauses() {
    Clauses clauses = new Clauses();
    for (JsonObject given : new JsonObject[] {edit, options}) {
      if (given != null) {
        JsonObject parts = given.deepCopy();
        if (parts.has("for")) {
          choose(clauses, parts.remove("for"), parts.remove("first"), parts.remove("or"));
        }
        parts.asMap().forEach((name, part) -> add(clauses, name, part));
      }
    }
    return clauses;
  }

  private static void choose(Clauses clauses, JsonElement path, JsonElement n, JsonElement or) {
    String choice = source(path.getAsJsonPrimitive().getAsString());
    choice = n == null ? choice : Clauses.first(choice, Integer.parseInt(n.toString()));
    if (or == null) {
      clauses.forEach(choice);
    } else {
      clauses.forEach(choice, operand(or));
    }
  }

  private static void add(Clauses all, String name, JsonElement part) {
    Consumer<BiConsumer<String, JsonElement>> members =
        edit -> part.getAsJsonObject().asMap().forEach((at, to) -> edit.accept(source(at), to));
    switch (name) {
      case "when" ->
          part.getAsJsonArray().forEach(c -> condition(all, c.getAsJsonArray().asList()));
      case "put" -> members.accept((at, value) -> all.put(at, operand(value)));
      case "incr" -> members.accept((at, value) -> all.incr(at, value.getAsNumber()));
      case "append" -> members.accept((at, value) -> all.append(at, operand(value)));
      case "default" -> members.accept((at, value) -> all.putDefault(at, operand(value)));
      case "min" -> members.accept((at, value) -> all.min(at, operand(value)));
      case "max" -> members.accept((at, value) -> all.max(at, operand(value)));
      case "remove" -> part.getAsJsonArray().forEach(at -> all.remove(source(at.getAsString())));
      case "pick" -> part.getAsJsonArray().forEach(at -> all.pick(source(at.getAsString())));
      case "ttlMs" -> all.ttl(Duration.ofMillis(part.getAsLong()));
      case "ifNew" -> all.ifNew();
      case "ifChanged" -> all.ifChanged();
      default -> throw new IllegalArgumentException("a call of " + name + " wouldn't compile");
    }
  }

  private static void condition(Clauses clauses, List<JsonElement> words) {
    boolean not = words.get(0).getAsString().equals("NOT");
    List<JsonElement> parts = words.subList(not ? 1 : 0, words.size());
    String source = source(parts.get(0).getAsString());
    String test = parts.get(1).getAsString();
    if (not && parts.size() == 2) {
      clauses.whenNot(source, test);
    } else if (not) {
      clauses.whenNot(source, test, operand(parts.get(2)));
    } else if (parts.size() == 2) {
      clauses.when(source, test);
    } else {
      clauses.when(source, test, operand(parts.get(2)));
    }
  }

  private static String source(String text) {
    String[] words = text.split(" ", 2);
    return switch (words[0]) {
      case "FIRST" -> Clauses.first(words[1]);
      case "COUNT" -> Clauses.count(words[1]);
      case "OPTIONAL" -> Clauses.optional(words[1]);
      case "WAS" -> Clauses.was(source(words[1]));
      default -> text;
    };
  }

  private static String operand(JsonElement value) {
    if (value instanceof JsonPrimitive text && text.isString()) {
      return Clauses.text(text.getAsString());
    } else if (value instanceof JsonObject marked && marked.has("$chosen")) {
      return Clauses.chosen();
    }
    return value instanceof JsonObject now && now.has("$now")
        ? Clauses.now(Duration.ofMillis(now.get("$now").getAsLong()))
        : value.toString();
  }
}
