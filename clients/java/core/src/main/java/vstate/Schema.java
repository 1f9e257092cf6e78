package vstate;

import java.util.List;

/**
 * How one kind of store names its keys and holds its values. Applications don't use it.
 *
 * @param <V> is a value
 * @param <E> is a value with its version
 */
public interface Schema<V, E> {
  /** What the key of every entry begins with. */
  String keyPrefix();

  /** The key of the receipt that a caller has named, for an operation on this key. */
  String receiptKey(String key, String once);

  /** The key under which the value is indexed, or null. */
  String indexKey(V value);

  /** The options for the TTL of a value that is written whole, if the caller gives none. */
  List<String> expiry(boolean replacesTtl);

  /** A JSON object. */
  String encode(V value);

  /** The value of a payload. */
  V decode(byte[] payload);

  /** What an update's function is given for a value that has this version. */
  V stamped(V value, long version);

  /** What the caller is given for a value that has this version. */
  E entry(V value, long version);

  /** The store's own exception. */
  RuntimeException refused(Refusal refusal);
}
