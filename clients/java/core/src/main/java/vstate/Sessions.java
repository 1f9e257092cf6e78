package vstate;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;

/** The sessions that no call is using, with the most recent last. Applications don't use it. */
public final class Sessions {
  private final Map<Place, Deque<Session>> idle = new HashMap<>();
  private boolean bySlot;
  private long swept = System.nanoTime();

  /**
   * Where a session can serve. Lives aren't mixed, since a short receipt in place of a long one
   * would be gone before the earlier call's deadline.
   */
  private record Place(int slot, Duration life) {}

  /** In a cluster, a session serves only its own slot. */
  public Sessions(boolean cluster) {
    bySlot = cluster;
  }

  /** A session for a call whose first key is this one. */
  synchronized Session take(String key, Duration life) {
    Deque<Session> free = idle.get(new Place(bySlot ? Keys.slot(key) : 0, life));
    return free == null || free.isEmpty() ? new Session(key, life) : free.removeLast();
  }

  synchronized void giveBack(Session session) {
    if (System.nanoTime() - swept > Session.READING_LIFE.toNanos()) {
      swept = System.nanoTime();
      idle.values().forEach(free -> free.removeIf(old -> !old.knowsTime()));
      idle.values().removeIf(Deque::isEmpty);
    }
    session.reused = true;
    idle.computeIfAbsent(placeOf(session), place -> new ArrayDeque<>()).addLast(session);
  }

  /** The server's clock may have jumped, which would fail each of its sessions in turn. */
  synchronized void forgetTime(Session failed) {
    idle.getOrDefault(placeOf(failed), new ArrayDeque<>()).forEach(Session::forgetTime);
  }

  /** For a server that checks slots although its client is no cluster client. */
  synchronized void keepSlotsApart() {
    if (!bySlot) {
      bySlot = true;
      idle.clear();
    }
  }

  private Place placeOf(Session session) {
    return new Place(bySlot ? session.slot : 0, session.life);
  }
}
