package vstate;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** The raw arguments of a VSTATE.TXN. {@link Transaction} has typed steps and results. */
public final class Txn {
  private final List<String> keys = new ArrayList<>();
  private final List<String> steps = new ArrayList<>();
  private int logStep = -1;
  private int receiptStep = -1;

  /** Adds a step. */
  public Txn step(String key, String... words) {
    keys.add(key);
    return with(words);
  }

  /** Adds options to the last step. */
  public Txn with(String... words) {
    return with(List.of(words));
  }

  /** Adds options to the last step. */
  public Txn with(List<String> words) {
    steps.addAll(words);
    return this;
  }

  /** Gives the last step a TTL, unless that is null. */
  public Txn expire(Duration ttl) {
    return ttl == null ? this : with("PX", Long.toString(ttl.toMillis()));
  }

  /** Logs the writes to a stream, unless that is null. */
  public Txn log(String feed) {
    if (feed == null) {
      return this;
    }
    logStep = keys.size();
    return step(feed).with(Log.DEFAULT.words());
  }

  /** Leaves a receipt in a key, unless that is null. */
  public Txn once(String receipt) {
    if (receipt == null) {
      return this;
    }
    receiptStep = keys.size();
    return step(receipt, "ONCE", Long.toString(Settings.DEFAULT.receiptTtl().toMillis()));
  }

  /** The key to route by. */
  public String firstKey() {
    return keys.get(0);
  }

  /** All that follows the command's name. */
  public List<String> arguments() {
    List<String> all = new ArrayList<>(1 + keys.size() + steps.size());
    all.add(Integer.toString(keys.size()));
    all.addAll(keys);
    all.addAll(steps);
    return all;
  }

  /** An outcome for each step but the log. All were carried out if all are OK, or else none. */
  public List<Outcome> outcomes(List<?> reply) {
    boolean applied = receiptStep >= 0 && !Outcome.of(reply.get(receiptStep + 1), false).ok();
    return IntStream.range(0, keys.size())
        .filter(step -> step != logStep)
        .mapToObj(step -> Outcome.of(reply.get(step + 1), applied))
        .toList();
  }
}
