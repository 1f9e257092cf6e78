package vstate;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Waits for entries to change. */
record Waiter<V, E>(Engine<V, E> engine) {
  List<Change<E>> awaitAny(Map<String, String> witnesses, Duration timeout, Clauses conditions)
      throws InterruptedException {
    Arguments.require(!witnesses.isEmpty(), "there is no key to wait on");
    final String first = witnesses.keySet().iterator().next();
    boolean one = witnesses.size() == 1;
    List<String> args = new ArrayList<>(one ? List.of() : List.of("" + witnesses.size()));
    witnesses.keySet().forEach(key -> args.add(engine.full(key)));
    witnesses.values().forEach(witness -> args.add(Arguments.witness(witness)));
    int timeoutAt = args.size();
    args.addAll(List.of("", "GET"));
    args.addAll(conditions.words());
    Command command = new Command(one ? "VSTATE.WAIT" : "VSTATE.MWAIT", one ? 0 : 1, args);
    long start = System.nanoTime();
    return engine
        .wire()
        .apart(
            own -> {
              Duration left = timeout;
              do {
                checkInterrupt();
                args.set(timeoutAt, Command.slice(left.toMillis()));
                List<?> reply = engine.retry().begin(first).send(() -> command.on(own));
                if (!Outcome.isNil(reply)) {
                  return one ? List.of(change(first, reply)) : named(reply);
                }
                left = timeout.minusNanos(System.nanoTime() - start);
              } while (!left.isNegative());
              return List.of();
            });
  }

  static void checkInterrupt() throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
  }

  private List<Change<E>> named(List<?> rows) {
    int own = engine.schema().keyPrefix().length();
    return rows.stream()
        .map(row -> (List<?>) row)
        .map(row -> change(Outcome.text(row.get(0)).substring(own), row.subList(1, row.size())))
        .toList();
  }

  private Change<E> change(String key, List<?> reply) {
    Outcome outcome = Outcome.of(reply);
    return new Change<>(key, outcome.status(), engine.codec().entry(key, outcome));
  }
}
