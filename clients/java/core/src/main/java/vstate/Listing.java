package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.List;

/** Reads every string under a prefix from one server, except receipts. */
final class Listing {
  private static final byte[] RECEIPT = "@vstate-receipt:".getBytes(UTF_8);

  private final Sender server;
  private final Draft draft;
  private final Pace pace;

  private Listing(Sender server, String prefix, Pace pace) {
    this.server = server;
    this.pace = pace;
    draft = new Draft(prefix, key -> null);
  }

  /** It isn't of one instant. The feed's records from meanwhile make it so. */
  static Draft of(Sender server, String prefix, Pace pace) {
    Listing listing = new Listing(server, prefix, pace);
    String cursor = "0";
    do {
      List<?> page = server.send("SCAN", -1, Keys.scan(cursor, prefix));
      cursor = Outcome.text(page.get(0));
      listing.read(((List<?>) page.get(1)).stream().map(key -> Keys.name((byte[]) key)).toList());
    } while (!cursor.equals("0"));
    return listing.draft;
  }

  private void read(List<String> keys) {
    for (int start = 0; start < keys.size(); ) {
      List<String> batch = keys.subList(start, Math.min(start + pace.count(), keys.size()));
      List<?> reply = server.send("VSTATE.MGET", 0, batch);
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
