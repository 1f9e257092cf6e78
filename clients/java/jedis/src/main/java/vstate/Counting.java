package vstate;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import redis.clients.jedis.exceptions.JedisDataException;
import vstate.Engine.Part;
import vstate.StateStore.Counted;
import vstate.StateStore.Counter;

/** One call of {@link StateStore#putIfAbsentAndCount}. */
final class Counting<V extends Versioned<V>> {
  /**
   * A request id that contains the count must be named before the count is taken, and a COUNT step
   * has no witness. So this runs the transaction only if the count is the one that was foreseen, or
   * if the entry or the receipt exists, with which the transaction writes nothing.
   */
  private static final String AT_COUNT =
      """
      local field, seen, receipt = unpack(ARGV, 1, 3)
      local foreseen = (redis.call('HGET', KEYS[2], field) or '0') == seen
      if foreseen or redis.call('EXISTS', KEYS[1], receipt) > 0 then
        return redis.call('VSTATE.TXN', unpack(ARGV, 4))
      end
      return {}
      """;

  private final StateStore<V> store;
  private final Engine<V, V> engine;
  private final String key;
  private final V value;
  private final String json;
  private final Counter counter;
  private final Retry.Attempts attempts;
  private final Part receipt;

  Counting(StateStore<V> store, String key, V value, Counter counter) {
    this.store = store;
    this.key = key;
    this.value = value;
    this.counter = counter;
    engine = store.engine();
    json = store.encoder().apply(value);
    attempts = store.retry().begin(key);
    receipt = engine.receiptFor(key, engine.full(key), null, true);
  }

  Counted<V> run() {
    List<?> outcomes;
    try {
      V first = numbered(1);
      boolean idIsKnown = Objects.equals(first.requestId(), numbered(2).requestId());
      outcomes = idIsKnown ? engine.send(attempts, parts(first)) : sendAtForeseenCount();
    } catch (JedisDataException error) {
      // The server looks for the pointers before it looks at the key.
      if (!error.getMessage().startsWith("BADJSON")) {
        throw error;
      }
      return new Counted<>(false, store.get(key).orElseThrow(() -> error), currentCount());
    }
    Engine.checkReceipt(receipt, outcomes);
    Outcome entry = Outcome.of(outcomes.get(0), false);
    long count = Objects.requireNonNullElse(Outcome.of(outcomes.get(1), false).version(), 0L);
    V stored =
        entry.fetched() == null
            ? numbered(count).withVersion(entry.version())
            : engine.value(key, entry);
    return new Counted<>(entry.ok(), stored, count);
  }

  private List<?> sendAtForeseenCount() {
    while (true) {
      long seen = currentCount();
      List<Part> parts = parts(numbered(seen + 1));
      List<String> args = new ArrayList<>(List.of(AT_COUNT, "" + parts.size()));
      parts.forEach(part -> args.add(part.key()));
      args.addAll(
          List.of(counter.field(), "" + seen, (receipt == null ? parts.get(0) : receipt).key()));
      args.addAll(Engine.arguments(parts));
      List<?> reply = engine.call(attempts, "EVAL", 2, args);
      if (!reply.isEmpty()) {
        return reply.subList(1, reply.size());
      }
      attempts.backOffOrCancel();
    }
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
    return engine.withLog(parts, receipt);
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
