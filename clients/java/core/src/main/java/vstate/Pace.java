package vstate;

import java.util.HashMap;
import java.util.Map;

/** How many records or entries a mirror asks for at a time. */
final class Pace {
  private static final int FEW = 8;
  private static final int MOST = 100;
  private static final int BYTES = 4 << 20;

  // The sizes of those held payloads that could make a page too large.
  private final Map<String, Integer> large;
  private int wanted = FEW;

  Pace() {
    large = new HashMap<>();
  }

  /** It knows the same payloads as the other. */
  Pace(Pace other) {
    large = other.large;
  }

  /** It takes null for a key that is gone. */
  void hold(String key, Stored stored) {
    if (stored != null && stored.payload().length > BYTES / MOST) {
      large.put(key, stored.payload().length);
    } else {
      large.remove(key);
    }
  }

  /** One huge entry leaves a few a page, or the mirror couldn't keep up with the others. */
  int count() {
    return Math.min(wanted, Math.max(FEW, BYTES / large.values().stream().reduce(1, Math::max)));
  }

  /** Takes the length of a page, and its largest item. Only a full one lets the next grow. */
  void saw(int items, long largest) {
    long fitting = items == 0 ? wanted : BYTES / Math.max(1, largest);
    int next = Math.max(FEW, items < count() ? items : items * 4);
    wanted = (int) Math.max(1, Math.min(Math.min(next, MOST), fitting));
  }
}
