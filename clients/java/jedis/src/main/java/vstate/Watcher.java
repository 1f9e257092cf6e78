package vstate;

import redis.clients.jedis.UnifiedJedis;

/** A store's blocking calls, on another client. */
public record Watcher<V extends Versioned<V>>(StateStore<V> store, UnifiedJedis waiters)
    implements Waits<V, V> {
  @Override
  public Engine<V, V> engine() {
    return store.engineOn(waiters);
  }
}
