package vstate;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import redis.clients.jedis.exceptions.JedisDataException;
import vstate.Command.Part;
import vstate.StateStore.Counted;
import vstate.StateStore.Counter;

/** One call of {@link StateStore#putIfAbsentAndCount}. */
final class Counting<V extends Versioned<V>> {
  /**
   * A request id that contains the count must be named before the count is taken, and a COUNT step
   * has no witness. So this runs the transaction only if the count is the one that was foreseen, or
   * if it will write nothing: since the entry exists, or since this is a resend of a call that
   * applied. A check of the missing entry under the same call's number tells the last.
   */
  private static final String AT_COUNT =
      """
      local field, seen, guarded = unpack(ARGV, 1, 3)
      local foreseen = (redis.call('HGET', KEYS[2], field) or '0') == seen
      if not foreseen and redis.call('EXISTS', KEYS[1]) == 0 then
        if guarded ~= 'true' then return {'REFUSED', {'MISSING', false}} end
        local check = redis.call('VSTATE.TXN', 2, KEYS[1], KEYS[#KEYS],
          'CHECK', 'PRESENT', unpack(ARGV, #ARGV - 4))
        if check[3][1] ~= 'EXISTS' then return check end
      end
      return redis.call('VSTATE.TXN', unpack(ARGV, 4))
      """;

  private final StateStore<V> store;
  private final Engine<V, V> engine;
  private final String key;
  private final V value;
  private final String json;
  private final Counter counter;
  private final Retry.Attempts attempts;

  Counting(StateStore<V> store, Engine<V, V> engine, String key, V value, Counter counter) {
    this.store = store;
    this.key = key;
    this.value = value;
    this.counter = counter;
    this.engine = engine;
    json = engine.codec().encode(key, value);
    attempts = store.retry().begin(key);
  }

  Counted<V> run() {
    Write.Done done;
    try {
      V first = numbered(1);
      boolean idIsKnown = Objects.equals(first.requestId(), numbered(2).requestId());
      done = idIsKnown ? engine.write(attempts, parts(first), null) : sendAtForeseenCount();
    } catch (JedisDataException error) {
      // The server looks for the pointers before it looks at the key.
      if (!Command.hasCode(error, "BADJSON")) {
        throw error;
      }
      return new Counted<>(false, store.get(key).orElseThrow(() -> error), currentCount());
    }
    List<?> outcomes = done.outcomes();
    Outcome entry = Outcome.of(outcomes.get(0));
    long count = Objects.requireNonNullElse(Outcome.of(outcomes.get(1)).version(), 0L);
    V stored =
        entry.fetched() == null
            ? numbered(count).withVersion(entry.version())
            : engine.codec().entry(key, entry).orElseThrow();
    return done.confirmed(new Counted<>(entry.ok(), stored, count));
  }

  private Write.Done sendAtForeseenCount() {
    while (true) {
      long seen = currentCount();
      Write write = new Write(engine.wire(), store.settings(), attempts, all -> script(all, seen));
      Write.Done done = write.send(parts(numbered(seen + 1)));
      if (!Outcome.status(done.outcomes().get(0)).equals("MISSING")) {
        return done;
      }
      attempts.backOffOrCancel();
    }
  }

  private Command script(List<Part> parts, long seen) {
    List<String> args = new ArrayList<>(List.of(AT_COUNT, "" + parts.size()));
    parts.forEach(part -> args.add(part.key()));
    args.addAll(List.of(counter.field(), "" + seen, "" + !store.settings().resendTtl().isZero()));
    args.addAll(Command.transaction(parts).args());
    return new Command("EVAL", 2, args);
  }

  private long currentCount() {
    String count = store.redis().hget(counter.hash(), counter.field());
    return count == null ? 0 : Long.parseLong(count);
  }

  private List<Part> parts(V foreseen) {
    List<String> swap = new ArrayList<>(List.of("CAS", "ABSENT", json, "GET"));
    swap.addAll(engine.schema().expiry(true));
    List<Part> parts = new ArrayList<>(List.of(new Part(engine.full(key), swap)));
    parts.add(Transaction.countPart(counter.hash(), counter.field(), counter.into()));
    if (foreseen.requestId() != null) {
      parts.add(new Part(engine.schema().indexKey(foreseen), "INDEX", key));
    }
    engine.log().ifPresent(parts::add);
    return parts;
  }

  /** The value as the server will number it. */
  private V numbered(long count) {
    if (counter.into().isEmpty()) {
      return value;
    }
    JsonElement root = JsonParser.parseString(json);
    counter.into().forEach(pointer -> number(root, pointer, count));
    return store.decoder().apply(root.toString());
  }

  /** A pointer that finds no number or string is left for the server to report. */
  private static void number(JsonElement root, String pointer, long count) {
    JsonElement found = root;
    Consumer<JsonElement> replace = element -> {};
    for (String token : List.of(pointer.split("/", -1)).stream().skip(1).toList()) {
      JsonElement parent = found;
      String name = token.replace("~1", "/").replace("~0", "~");
      int index = name.matches("\\d{1,9}") ? Integer.parseInt(name) : Integer.MAX_VALUE;
      if (parent.isJsonObject() && parent.getAsJsonObject().has(name)) {
        found = parent.getAsJsonObject().get(name);
        replace = element -> parent.getAsJsonObject().add(name, element);
      } else if (parent.isJsonArray() && index < parent.getAsJsonArray().size()) {
        found = parent.getAsJsonArray().get(index);
        replace = element -> parent.getAsJsonArray().set(index, element);
      } else {
        return;
      }
    }
    if (found instanceof JsonPrimitive old && old.isString()) {
      replace.accept(new JsonPrimitive(old.getAsString().replaceFirst("\\d+\\z", "" + count)));
    } else if (found instanceof JsonPrimitive old && old.isNumber()) {
      replace.accept(new JsonPrimitive(count));
    }
  }
}
