package vstate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.GsonBuilder;
import java.math.BigDecimal;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import tools.jackson.databind.json.JsonMapper;

/** A value or an argument is exact, or the call fails and says which. */
class ValuesTest extends OnServers {
  static final JsonMapper JACKSON = new JsonMapper();
  static final String HALF_A_PAIR = "😀".substring(0, 1);

  record Ordinary(
      long id,
      BigDecimal eur,
      Instant at,
      DayOfWeek day,
      UUID uuid,
      Set<Long> set,
      Map<Integer, Float> byNumber,
      double load,
      String text)
      implements Target.Plain<Ordinary> {}

  record Bytes(byte[] raw) implements Target.Plain<Bytes> {}

  record Loose(Integer count, Float ratio, List<Double> loads, Map<String, Object> more)
      implements Target.Plain<Loose> {}

  static <R> List<R> records(String picked, Class<R> type) {
    return Clauses.records(
        picked, JACKSON::writeValueAsString, json -> JACKSON.readValue(json, type));
  }

  @Test
  void pickedRecordsAreDecodedExactlyOrNotAtAll() {
    record Line(long id, double price) {}

    assertEquals(List.of("],\"", ""), records("[\"],\\\"\",\"\"]", String.class));
    assertEquals(Arrays.asList(1, null), records("[1,null]", Integer.class));
    String line = "{\"id\":9007199254740993,\"price\":0.1}";
    assertEquals(List.of(new Line(9007199254740993L, 0.1)), records("[" + line + "]", Line.class));
    // That another record keeps these digits doesn't excuse this one.
    String rounded = "[" + line + ",{\"id\":2,\"price\":9007199254740993}]";
    var error = assertThrows(IllegalArgumentException.class, () -> records(rounded, Line.class));
    assertTrue(error.getMessage().contains("record 1 exactly: /price"), error.getMessage());
    assertThrows(IllegalArgumentException.class, () -> records(line, Line.class));
    assertThrows(IllegalArgumentException.class, () -> records(null, Line.class));
  }

  <A extends Versioned<A>> StateStore<A> through(Class<A> type, Function<A, String> encoder) {
    return new StateStore<>(
        redis, prefix, null, encoder, json -> JACKSON.readValue(json, type), PATIENT);
  }

  <A extends Versioned<A>> StateStore<A> through(Class<A> type) {
    return through(type, JACKSON::writeValueAsString);
  }

  static void assertFails(String part, Executable call) {
    String message = assertThrows(IllegalArgumentException.class, call).getMessage();
    assertTrue(message.contains(part), message);
  }

  @Test
  void ordinaryValuesComeBackAsTheyWere() {
    Ordinary value =
        new Ordinary(
            Long.MAX_VALUE,
            new BigDecimal("0.10000000000000000001"),
            Instant.ofEpochSecond(1_000_000_000, 1),
            DayOfWeek.MONDAY,
            UUID.randomUUID(),
            Set.of(924350378579310534L, 924350378579310535L, 1L),
            Map.of(-7, Float.MAX_VALUE, 7, 0.1f),
            0.1 + 0.2,
            "é\0" + HALF_A_PAIR + "😀");
    through(Ordinary.class).put("a", value);
    assertEquals(value, through(Ordinary.class).get("a").orElseThrow());
    byte[] raw = {-1, 0};
    through(Bytes.class).put("a", new Bytes(raw));
    assertArrayEquals(raw, through(Bytes.class).get("a").orElseThrow().raw());
  }

  @Test
  void namesTheMemberThatItsTypeWouldAlter() {
    StateStore<Loose> loose = through(Loose.class);
    Map.of(
            "{\"count\": 1.5}", "/count",
            "{\"ratio\":16777217}", "/ratio",
            "{\"loads\":[1,924350378579310534]}", "/loads/1",
            "{\"loads\":[1e-400]}", "/loads/0",
            "{\"loads\":[1e400]}", "/loads/0",
            "{\"more\":{\"a/b\":[{},{\"c\":0.10000000000000000001}]}}", "/more/a~1b/1/c")
        .forEach(
            (payload, member) -> {
              redis.set(prefix + ":a", payload);
              assertFails(member + " would be rounded", () -> loose.get("a"));
            });
    redis.set((prefix + ":a").getBytes(UTF_8), "{\"more\":{\"a\":\"é\"}}".getBytes(ISO_8859_1));
    assertFails("/more/a isn't valid UTF-8", () -> loose.get("a"));

    redis.set(
        prefix + ":a",
        "{\"count\":2.0,\"loads\":[0.10000000000000001,1.50,1E+22],\"x\":1.000000000000000001}");
    assertEquals(new Loose(2, null, List.of(0.1, 1.5, 1e22), null), loose.get("a").orElseThrow());
  }

  @Test
  void namesTheNumberThatJsonLacks() {
    var lenient = new GsonBuilder().serializeSpecialFloatingPointValues().create();
    Loose value = new Loose(1, null, List.of(1.0, Double.NaN), Map.of("text", "NaN"));
    assertFails("/loads/1 is NaN", () -> through(Loose.class, lenient::toJson).put("a", value));
    assertFalse(redis.exists(prefix + ":a"));
  }

  @Test
  void anUpdateKeepsRoundedNumbersButDoesNotBuildOnThem() throws Exception {
    StateStore<Loose> loose = through(Loose.class);
    redis.set(prefix + ":a", "{\"count\":1,\"ratio\":16777217,\"eu\":true}");
    assertFails(
        "/ratio", () -> loose.update("a", old -> new Loose(1, old.ratio() * 2, null, null)));
    loose.update("a", old -> new Loose(2, old.ratio(), null, null));
    assertTrue(redis.get(prefix + ":a").endsWith(",\"count\":2,\"ratio\":16777217,\"eu\":true}"));
  }

  @Test
  void badArgumentsChangeNothing() {
    final Job job = store.put("null", new Job(1, null));
    Clauses edit = new Clauses().incr("/count", 1);
    assertFails("a witness is", () -> store.editIf("null", "GET", edit));
    assertFails("a witness is", () -> store.await("null", "", Duration.ZERO, new Clauses()));
    assertFails("is no test with an", () -> edit.when("/count", "PRESENT", "IFCHANGED"));
    assertFails("is no test without", () -> edit.when("/count", "EQ"));
    assertFails("is no pointer", () -> edit.when("NOT", "PRESENT"));
    assertFails("NaN for /count", () -> edit.incr("/count", Double.NaN));
    assertFails("at least 1 ms", () -> store.withTtl(Duration.ofNanos(1)).put("null", job));
    assertFails("is null", () -> store.put(null, job));
    assertFails("is null", () -> store.findByRequestId(null));
    assertFails("surrogate", () -> store.put(HALF_A_PAIR, job));
    assertFails("integers from 0", () -> Clauses.pointer("a", -1));
    assertFails("Infinity", () -> Clauses.path("$[?@=={}]", Double.POSITIVE_INFINITY));
    Settings bare = Settings.DEFAULT.withResendTtl(Duration.ZERO);
    assertFails("can't be 0", () -> bare.withConfirm(1, Duration.ofSeconds(1)));
    assertEquals(Map.of("null", job), store.getMany(List.of("null", "?")));
  }

  @Test
  void clausesAreAsBeforeAfterOneThatFailed() {
    Clauses edit = new Clauses().incr("/count", 1);
    final List<String> before = edit.words();
    assertFails("is no test", () -> edit.when("/count", "EQUALS", "1"));
    assertFails("is no pointer", () -> edit.pick("count"));
    assertThrows(NullPointerException.class, () -> edit.put("/count", null));
    assertEquals(before, edit.words());
    assertFalse(edit.hasPicks());
  }
}
