package vstate;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** The driver's calls that are the same on both stores. */
abstract class Target<V, E> {
  final Driver call;
  final Request request;

  Target(Driver call) {
    this.call = call;
    request = call.request;
  }

  abstract Operations<V, E> store();

  /** Runs an operation that each store has in a form of its own. */
  abstract Object runOwn() throws InterruptedException;

  abstract V value(JsonObject json);

  abstract JsonObject json(V value);

  abstract Object shown(E entry);

  /** What the store puts before a key. */
  abstract String prefix();

  String own(String key) {
    return key.substring(prefix().length());
  }

  String full(String key) {
    return prefix() + key;
  }

  static Object versioned(long version, Object value) {
    return Map.of("version", Long.toString(version), "value", value);
  }

  static Object picks(Clauses.Picked picked) {
    return versioned(picked.version(), parsed(picked.members()));
  }

  static JsonObject parsed(Map<String, String> members) {
    JsonObject all = new JsonObject();
    members.forEach((at, json) -> all.add(at, JsonParser.parseString(json)));
    return all;
  }

  Object change(Change<E> change) {
    Map<String, Object> all = new HashMap<>(Map.of("key", full(change.key())));
    all.put("status", change.status());
    all.put("entry", change.entry().map(this::shown).orElse(null));
    return all;
  }

  Map<String, String> witnesses() {
    Map<String, String> all = new LinkedHashMap<>();
    request.keys().forEach(key -> all.put(own(key), request.witnesses().get(all.size())));
    return all;
  }

  /** Raises an account's id by an update and its balance by an edit. Gives the picked balance. */
  <A> String exactSum(Operations<A, ?> accounts, UnaryOperator<A> next)
      throws InterruptedException {
    accounts.update(own(request.key()), null, next);
    Clauses deposit = new Clauses().incr("/balance", new BigDecimal("0.20000000000000000001"));
    return accounts
        .edit(own(request.key()), null, deposit.pick("/balance"))
        .members()
        .get("/balance");
  }

  Object run() throws InterruptedException {
    Request r = request;
    Operations<V, E> store = store();
    String key = own(r.key());
    UnaryOperator<V> change = old -> value(call.change(json(old)));
    return switch (r.op()) {
      case "get" -> store.get(key).map(this::shown).orElse(null);
      case "getMany" -> {
        Map<String, E> found = store.getMany(r.keys().stream().map(this::own).toList());
        yield r.keys().stream().map(full -> shownIn(found, full)).toList();
      }
      case "pick" -> {
        String[] more = r.pick().stream().skip(1).toArray(String[]::new);
        yield store.pick(key, r.pick().get(0), more).map(Target::picks).orElse(null);
      }
      case "scan" ->
          store.scan(key).map(one -> List.of(full(one.getKey()), shown(one.getValue()))).toList();
      case "putIf" -> shown(store.putIf(key, r.once(), r.witness(), value(r.value()), r.clauses()));
      case "remove" -> {
        store.remove(key, r.once());
        yield null;
      }
      case "removeIf" -> parsed(store.removeIf(key, r.once(), r.witness(), r.clauses()));
      case "edit" ->
          picks(
              r.witness() == null
                  ? store.edit(key, r.once(), r.clauses())
                  : store.editIf(key, r.once(), r.witness(), r.clauses()));
      case "update" ->
          shown(
              r.options() == null
                  ? store.update(key, r.once(), change)
                  : store.update(key, r.once(), r.clauses(), change));
      case "updateMany" -> updateMany(store);
      case "commit" -> commit(store);
      case "position" -> store.position(r.key());
      case "time" ->
          Versions.time(Long.parseLong(r.witness())).map(Instant::toEpochMilli).orElse(null);
      default -> runOwn();
    };
  }

  private Object shownIn(Map<String, E> entries, String full) {
    return entries.containsKey(own(full)) ? shown(entries.get(own(full))) : null;
  }

  private Object updateMany(Operations<V, E> store) throws InterruptedException {
    UnaryOperator<Map<String, V>> change =
        values -> {
          JsonObject old = new JsonObject();
          values.forEach((key, value) -> old.add(full(key), value == null ? null : json(value)));
          Map<String, V> changes = new HashMap<>();
          call.change(old)
              .asMap()
              .forEach(
                  (key, to) ->
                      changes.put(own(key), to.isJsonNull() ? null : value((JsonObject) to)));
          return changes;
        };
    List<String> keys = request.keys().stream().map(this::own).toList();
    Map<String, E> entries = store.updateMany(keys, request.once(), request.clauses(), change);
    Map<String, Object> all = new HashMap<>();
    request.keys().forEach(full -> all.put(full, shownIn(entries, full)));
    return all;
  }

  private Object commit(Operations<V, E> store) {
    Transaction<V, E> txn = store.transaction();
    List<Supplier<Object>> results = new ArrayList<>();
    request.steps().forEach(step -> results.add(add(store.join(txn), step)));
    store.commit(txn, request.once());
    return results.stream().map(Supplier::get).toList();
  }

  private Supplier<Object> add(Transaction<V, E> txn, Request r) {
    String key = own(r.key());
    return switch (r.op()) {
      case "put" -> later(txn.put(key, value(r.value()), r.ttl()), this::shown);
      case "create" -> later(txn.create(key, value(r.value()), r.ttl()), this::shown);
      case "putIf" ->
          later(txn.putIf(key, r.witness(), value(r.value()), r.clauses()), this::shown);
      case "edit" -> later(txn.edit(key, r.clauses()), Target::picks);
      case "patch" ->
          later(txn.patch(key, r.witness(), r.value().toString(), r.clauses()), Target::picks);
      case "check" ->
          later(
              txn.check(key, r.witness(), r.clauses()),
              found -> found.map(Target::picks).orElse(null));
      case "renew" -> later(txn.renew(key, r.witness(), r.ttl()), Target::picks);
      case "removeIf" -> later(txn.removeIf(key, r.witness(), r.clauses()), Target::parsed);
      case "count" -> txn.count(r.key(), r.text(), r.into().toArray(String[]::new))::result;
      case "emit" -> txn.emit(r.key(), r.fields(), Log.KEEP_ALL)::result;
      default -> {
        txn.index(r.key(), r.text());
        yield () -> null;
      }
    };
  }

  private static <R> Supplier<Object> later(Step<R> step, Function<R, Object> show) {
    return () -> show.apply(step.result());
  }
}
