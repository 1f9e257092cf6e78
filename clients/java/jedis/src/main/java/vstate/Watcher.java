package vstate;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import redis.clients.jedis.StreamEntryID;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.params.XReadParams;
import redis.clients.jedis.resps.StreamEntry;

/** A store's blocking calls, on a client of their own. An interrupt ends them within a second. */
public record Watcher<V extends Versioned<V>>(StateStore<V> store, UnifiedJedis waiters) {
  /**
   * Blocks while the witness and all the conditions hold. Empty on timeout.
   *
   * @param witness is a version, ABSENT, PRESENT or ANY
   */
  public Optional<V> await(String key, String witness, Duration timeout, Clauses conditions)
      throws InterruptedException {
    String entry = store.entryKey(key);
    return Slices.await(
            entry,
            witness,
            timeout,
            conditions,
            args -> new Commands(waiters, store.retry().begin(key)).call(entry, "WAIT", args))
        .map(outcome -> store.decode(key, outcome));
  }

  /**
   * Hands over the id and the fields of each record after the one with this id, or of all for "0",
   * and then of each new one.
   */
  public void follow(String feed, String after, BiConsumer<String, Map<String, String>> handler)
      throws InterruptedException {
    XReadParams block = XReadParams.xReadParams().count(1).block(Slices.MILLIS);
    StreamEntryID last = new StreamEntryID(after.contains("-") ? after : after + "-0");
    while (true) {
      Slices.checkInterrupt();
      List<StreamEntry> records = waiters.xrange(feed, "(" + last, "+", 100);
      if (records.isEmpty()) {
        waiters.xread(block, Map.of(feed, last));
      }
      for (StreamEntry record : records) {
        last = record.getID();
        handler.accept(last.toString(), record.getFields());
      }
    }
  }
}
