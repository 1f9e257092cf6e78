package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import vstate.Json.Leaf;

/** The caller's codec, held to this: a value is exact, or the call fails and names the member. */
record Codec<V, E>(Schema<V, E> schema) {
  /**
   * What an update starts from.
   *
   * @param base is what the codec makes of the stored payload with no change
   * @param altered is the numbers that the codec has rounded in that
   */
  record Start<V>(V value, String stored, String base, List<Leaf> altered) {
    boolean needsBase() {
      return !base.equals(stored) && Json.OBJECT.matcher(stored).lookingAt();
    }
  }

  String encode(String key, V value) {
    String json = named(cannot("encode for", key), () -> schema.encode(value));
    Exact.firstNotFinite(json)
        .ifPresent(
            leaf ->
                fail(cannot("encode for", key), leaf, "is " + leaf.text() + ", which JSON lacks"));
    return Json.escapeLoneSurrogates(json);
  }

  /** Empty if there is no key. */
  Optional<E> entry(String key, Outcome found) {
    checkFrame(key, found);
    if (found.version() == null) {
      return Optional.empty();
    }
    byte[] json = found.json();
    V value = decode(key, json);
    checkExact(cannot("decode", key), json, value, schema::encode);
    return Optional.of(schema.entry(value, found.version()));
  }

  /** As {@link #entry}, for the result of a write, which mustn't fail for what the write kept. */
  E entryAsFits(String key, Outcome found) {
    return schema.entry(decode(key, found.json()), found.version());
  }

  /** It encodes now, since the change may alter the value in place. */
  Start<V> start(String key, Outcome found) {
    byte[] json = found.json();
    V value = decode(key, json);
    String stored = new String(json, UTF_8);
    String base = named(cannot("encode for", key), () -> schema.encode(value));
    List<Leaf> altered = List.of();
    if (!base.equals(stored)) {
      base = Json.escapeLoneSurrogates(base);
      altered = Shape.of(value).mayAlter(json) ? Exact.altered(stored, base) : altered;
    }
    return new Start<>(schema.stamped(value, found.version()), stored, base, altered);
  }

  /** The server keeps a rounded number's stored digits, but only if the change leaves it alone. */
  void checkChange(String key, Start<V> start, String payload) {
    Exact.firstTouched(start.altered(), start.base(), payload)
        .ifPresent(at -> rounded(cannot("decode", key), at));
  }

  void checkFrame(String key, Outcome found) {
    if (found.malformed()) {
      throw schema.refused(new Refusal(key, "MALFORMED", found.version()));
    }
  }

  private V decode(String key, byte[] json) {
    Exact.firstNotUtf8(json)
        .ifPresent(leaf -> fail(cannot("decode", key), leaf, "isn't valid UTF-8"));
    return named(cannot("decode", key), () -> schema.decode(json));
  }

  /** Throws if the value, which was decoded from the JSON, has rounded one of its numbers. */
  static <V> void checkExact(
      Supplier<String> cannot, byte[] json, V value, Function<? super V, String> encoder) {
    if (Shape.of(value).mayAlter(json)) {
      String recoded = named(cannot, () -> encoder.apply(value));
      Exact.altered(new String(json, UTF_8), recoded).forEach(leaf -> rounded(cannot, leaf));
    }
  }

  private static void rounded(Supplier<String> cannot, Leaf leaf) {
    fail(cannot, leaf, "would be rounded: use long, BigInteger or BigDecimal there");
  }

  private static void fail(Supplier<String> cannot, Leaf leaf, String why) {
    throw new IllegalArgumentException(cannot.get() + " exactly: " + leaf.at() + " " + why);
  }

  static <R> R named(Supplier<String> cannot, Supplier<R> work) {
    try {
      R result = work.get();
      Arguments.require(result != null, "the codec gave null");
      return result;
    } catch (RuntimeException error) {
      // Callers catch their codec's own exceptions, so this isn't wrapped.
      error.addSuppressed(new IllegalStateException(cannot.get()));
      throw error;
    }
  }

  private Supplier<String> cannot(String job, String key) {
    return () -> "can't %s '%s%s'".formatted(job, schema.keyPrefix(), key);
  }
}
