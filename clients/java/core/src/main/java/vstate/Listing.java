package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Reads every string under a prefix from one server, except receipts. */
final class Listing {
  private static final byte[] RECEIPT = "@vstate-receipt:".getBytes(UTF_8);
  private static final long REPLAY_EVERY_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

  private final Sender server;
  private final Pages pages;
  private final Pace pace;
  private final Draft draft;
  private long replayed = System.nanoTime();

  private Listing(Sender server, String prefix, Pages pages, Pace pace) {
    this.server = server;
    this.pages = pages;
    this.pace = pace;
    draft = new Draft(prefix, key -> null);
  }

  /**
   * It reads each key as of some moment, and the records up to its end make that exact. It replays
   * them as it goes, since the stream may not hold them all.
   */
  static Draft of(Sender server, String prefix, Pages pages, Pace pace) {
    Listing listing = new Listing(server, prefix, pages, pace);
    String cursor = "0";
    do {
      List<?> page = listing.send("SCAN", -1, Keys.scan(cursor, prefix));
      cursor = Outcome.text(page.get(0));
      listing.read(((List<?>) page.get(1)).stream().map(key -> Keys.name((byte[]) key)).toList());
    } while (!cursor.equals("0"));
    listing.replay();
    return listing.draft;
  }

  private List<?> send(String command, int keyAt, List<String> args) {
    if (System.nanoTime() - replayed >= REPLAY_EVERY_NANOS) {
      replay();
    }
    return server.send(command, keyAt, args);
  }

  /** Changes that don't apply are older than what was listed, or than what will be. */
  private void replay() {
    pages.readToEnd(draft::apply);
    replayed = System.nanoTime();
  }

  private void read(List<String> keys) {
    for (int start = 0; start < keys.size(); ) {
      List<String> batch = keys.subList(start, Math.min(start + pace.count(), keys.size()));
      List<?> reply = send("VSTATE.MGET", 0, batch);
      int largest = 0;
      for (int place = 0; place < batch.size(); place++) {
        Outcome found = Outcome.ofGet((List<?>) reply.get(place));
        if (found.fetched() instanceof byte[] payload && !isReceipt(payload)) {
          draft.put(batch.get(place), new Stored(found.version(), payload));
          largest = Math.max(largest, payload.length);
        }
      }
      pace.saw(batch.size(), largest);
      start += batch.size();
    }
  }

  private static boolean isReceipt(byte[] payload) {
    return Arrays.equals(Arrays.copyOf(payload, RECEIPT.length), RECEIPT);
  }
}
