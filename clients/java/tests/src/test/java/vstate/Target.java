package vstate;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.math.BigDecimal;
import java.math.BigInteger;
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

  /** For a value that doesn't carry its version. */
  interface Plain<A> extends Versioned<A> {
    @Override
    default long version() {
      return 0;
    }

    @Override
    @SuppressWarnings("unchecked") // Each names itself as A.
    default A withVersion(long version) {
      return (A) this;
    }
  }

  record Account(BigInteger id, BigDecimal balance) implements Plain<Account> {}

  /** Keeps its version, which the Jedis store has no other place for. */
  record StampedAccount(BigInteger id, BigDecimal balance, Long stamp)
      implements Versioned<StampedAccount> {
    @Override
    public long version() {
      return stamp;
    }

    @Override
    public StampedAccount withVersion(long version) {
      return new StampedAccount(id, balance, version);
    }
  }

  record Status(String status) implements Plain<Status> {}

  record Untyped(Object a) implements Plain<Untyped> {}

  Target(Driver call) {
    this.call = call;
    request = call.request;
  }

  /** The request's store, with this feed. */
  abstract Operations<V, E> store(String feed);

  /** A store on the same keys, whose values are of this class. */
  abstract <A extends Versioned<A>> Operations<A, ?> typed(Class<A> type);

  /** The value in what such a store gives. */
  abstract Object valueOf(Object entry);

  /** The version in what such a store gives. */
  abstract long versionOf(Object entry);

  /** Runs an operation that each store has in a form of its own. */
  abstract Object runOwn();

  abstract V value(JsonObject json);

  abstract JsonObject json(V value);

  abstract Map<String, Object> shown(E entry);

  /** What the store puts before a key. */
  abstract String prefix();

  String own(String key) {
    return key.substring(prefix().length());
  }

  String full(String key) {
    return prefix() + key;
  }

  static Map<String, Object> versioned(long version, Object value) {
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

  /** Raises an account's id by an update and its balance by an edit. */
  private Object exact(String key) throws InterruptedException {
    Operations<Account, ?> accounts = typed(Account.class);
    accounts.update(key, old -> new Account(old.id().add(BigInteger.ONE), old.balance()));
    Clauses deposit = new Clauses().incr("/balance", new BigDecimal("0.20000000000000000001"));
    String sum = accounts.edit(key, deposit.pick("/balance")).members().get("/balance");
    return List.of(((Account) valueOf(accounts.get(key).orElseThrow())).id().toString(), sum);
  }

  private Object records(Operations<V, E> store, String key) {
    try {
      return accounts("OK", store.edit(key, request.clauses()).members());
    } catch (StateStore.RefusedException error) {
      return accounts(error.refusal.status(), error.refusal.picked());
    } catch (vstate.spring.Store.RefusedException error) {
      return accounts(error.refusal.status(), error.refusal.picked());
    }
  }

  private Object accounts(String status, Map<String, String> picked) {
    List<String> all = new ArrayList<>(List.of(status));
    Function<String, Account> decoder = json -> Driver.GSON.fromJson(json, Account.class);
    Clauses.records(picked.get(request.text()), Driver.GSON::toJson, decoder)
        .forEach(account -> all.add(account.id() + " " + account.balance()));
    return all;
  }

  private Object narrow(String key) throws InterruptedException {
    Operations<Status, ?> store = typed(Status.class);
    if (request.keys() == null) {
      store.update(key, old -> new Status("done"));
    } else {
      store.updateMany(
          request.keys().stream().map(this::own).toList(),
          all -> {
            all.replaceAll((name, old) -> new Status("done"));
            return all;
          });
    }
    return null;
  }

  private Object copy(String key) {
    Operations<Untyped, ?> store = typed(Untyped.class);
    Untyped value = (Untyped) valueOf(store.get(key).orElseThrow());
    store.putIf(own(request.to()), "ANY", value, new Clauses());
    return null;
  }

  private Object follow(Operations<V, E> store) throws InterruptedException {
    String after = request.after();
    if (request.hold()) {
      after = store.position(request.key());
      call.hold();
    }
    if (!request.step()) {
      call.listenForCancel();
    }
    store.follow(
        request.key(),
        after,
        (id, fields) -> {
          call.relay(id, fields);
          if (request.step() && call.receive().has("last")) {
            call.listenForCancel();
          }
        });
    return null;
  }

  /** Gives the call's last line. */
  Map<String, Object> mirror() throws InterruptedException {
    return request.typed()
        ? mirrorOfAccounts(typed(StampedAccount.class))
        : new MirrorCall<E>(this, this::shown).run(store(null));
  }

  private <T> Map<String, Object> mirrorOfAccounts(Operations<?, T> store)
      throws InterruptedException {
    Function<T, Map<String, Object>> show =
        entry -> {
          StampedAccount account = (StampedAccount) valueOf(entry);
          return versioned(versionOf(entry), account.id() + " " + account.balance());
        };
    return new MirrorCall<>(this, show).run(store);
  }

  Object run() throws InterruptedException {
    Request r = request;
    Operations<V, E> store = store(r.feedOr(null));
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
      case "wait" ->
          store.await(key, r.witness(), r.timeout(), r.conditions()).map(this::shown).orElse(null);
      case "waitChange" ->
          store
              .awaitChange(key, r.witness(), r.timeout(), r.conditions())
              .map(this::change)
              .orElse(null);
      case "waitAny" ->
          store.awaitAny(witnesses(), r.timeout(), r.conditions()).stream()
              .map(this::change)
              .toList();
      case "follow" -> follow(store);
      case "path" -> Clauses.path(r.template(), Request.plain(r.values()));
      case "pointer" -> Clauses.pointer(Request.plain(r.names()));
      case "exact" -> exact(key);
      case "records" -> records(store, key);
      case "narrow" -> narrow(key);
      case "copy" -> copy(key);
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
    for (Request step : request.steps()) {
      results.add(add(store(step.feedOr(request.feedOr(null))).join(txn), step));
    }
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
      case "emit" -> txn.emit(r.key(), r.fields(), r.length())::result;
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
