package vstate;

import com.google.gson.JsonObject;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Function;

/** The driver's call of a mirror. */
final class MirrorCall<E> {
  private final Target<?, ?> target;
  private final Driver call;
  private final Function<E, Map<String, Object>> show;
  private final LinkedBlockingQueue<JsonObject> verdicts = new LinkedBlockingQueue<>();
  private volatile Mirror<E> mirror;

  /** The function gives an entry's version and value. */
  MirrorCall(Target<?, ?> target, Function<E, Map<String, Object>> show) {
    this.target = target;
    this.show = show;
    call = target.call;
  }

  /** Gives the last line. */
  Map<String, Object> run(Waits<?, E> store) throws InterruptedException {
    Thread caller = Thread.currentThread();
    new Thread(() -> obey(caller)).start();
    try {
      String prefix = target.own(call.request.key());
      mirror = call.request.listen() ? store.mirror(prefix, this::tell) : store.mirror(prefix);
      call.send("ready", true);
      mirror.await();
      return Collections.singletonMap("ok", null);
    } catch (RuntimeException error) {
      boolean dead = mirror != null && contents().containsKey("dead");
      return Map.of("error", Driver.describe(error), "dead", dead);
    }
  }

  private void obey(Thread caller) {
    for (JsonObject line; (line = call.receive()) != null && !line.isEmpty(); ) {
      if (line.has("ask")) {
        call.send(contents());
      } else if (line.has("close")) {
        mirror.close();
      } else {
        verdicts.add(line);
      }
    }
    caller.interrupt();
    verdicts.add(new JsonObject());
  }

  private void tell(List<Mirror.Event<E>> events, Mirror<E> now) {
    var changes = events.stream().map(this::change).toList();
    call.send(Map.of("changes", changes, "caughtUp", now.caughtUp(), "size", now.size()));
    try {
      if (call.request.hold() && verdicts.take().has("throw")) {
        // From a store this would be a reason to try again.
        throw new OutOfStepException("the listener threw");
      }
    } catch (InterruptedException interrupt) {
      throw new AssertionError("the listener was interrupted", interrupt);
    }
  }

  private Map<String, Object> change(Mirror.Event<E> event) {
    Map<String, Object> all = new HashMap<>();
    all.put("key", target.full(event.key()));
    all.put("op", event.op());
    all.put("version", null);
    all.put("value", null);
    event.entry().map(show).ifPresent(all::putAll);
    all.put("cause", event.cause());
    all.put("error", event.error() == null ? null : Driver.describe(event.error()));
    return all;
  }

  private Map<String, Object> contents() {
    try {
      Map<String, Object> entries = new HashMap<>();
      Set<String> errors;
      do {
        errors = mirror.errors().keySet();
        entries.clear();
        mirror.forEach((key, entry) -> entries.put(target.full(key), show.apply(entry)));
      } while (!errors.equals(mirror.errors().keySet()));
      List<String> keys = errors.stream().map(target::full).sorted().toList();
      return Map.of("entries", entries, "errors", keys, "caughtUp", mirror.caughtUp());
    } catch (RuntimeException error) {
      return Map.of("dead", Driver.describe(error));
    }
  }
}
