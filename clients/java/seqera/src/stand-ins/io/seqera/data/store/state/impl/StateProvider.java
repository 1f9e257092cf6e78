package io.seqera.data.store.state.impl;

import io.seqera.data.store.state.CountParams;
import io.seqera.data.store.state.CountResult;
import java.time.Duration;

/**
 * Stands in for the library's interface, so that VstateProvider compiles here. No jar has it. It
 * has each method, since the compiler makes the bridge that the library calls only for those.
 */
public interface StateProvider<K, V> {
  /** Reads. */
  V get(K key);

  /** Writes. */
  void put(K key, V value);

  /** Writes, with a TTL. */
  void put(K key, V value, Duration ttl);

  /** Creates. */
  boolean putIfAbsent(K key, V value);

  /** Creates, with a TTL. */
  boolean putIfAbsent(K key, V value, Duration ttl);

  /** Creates and counts. */
  CountResult<V> putJsonIfAbsentAndIncreaseCount(
      K key, V value, Duration ttl, CountParams counter, String script);

  /** Deletes. */
  void remove(K key);

  /** Deletes everything. */
  void clear();
}
