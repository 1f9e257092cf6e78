package vstate;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import vstate.Command.Part;

/**
 * Sends a transaction so that it applies at most once, however often the client resends it, and has
 * replicas confirm it if the settings ask for that.
 *
 * @param wrap makes the command of the steps
 */
record Write(
    Wire wire, Settings settings, Retry.Attempts attempts, Function<List<Part>, Command> wrap) {
  private static final Set<String> NEED_NO_MEMORY = Set.of("DEL", "RENEW");

  /**
   * The steps' outcomes, as the server gives them.
   *
   * @param unconfirmed is for the caller to throw once it has taken them, or null
   */
  record Done(List<?> outcomes, UnconfirmedException unconfirmed) {
    /** Gives the result, unless the write is unconfirmed. */
    <R> R confirmed(R result) {
      if (unconfirmed != null) {
        throw unconfirmed;
      }
      return result;
    }
  }

  Done send(List<Part> parts) {
    if (settings.resendTtl().isZero()) {
      return new Done(unguarded(parts), null);
    }
    try {
      return guarded(parts, wire.sessions().take(parts.get(0).key(), settings.resendTtl()));
    } catch (RuntimeException error) {
      boolean small = parts.size() == 1 && NEED_NO_MEMORY.contains(parts.get(0).words().get(0));
      if (!small || !Command.hasCode(error, "OOM")) {
        throw error;
      }
      // There is no room for a receipt, and a removal is how room is made.
      List<?> outcomes = unguarded(parts);
      boolean inDoubt = settings.confirm() != null && Outcome.allHold(outcomes);
      return new Done(outcomes, inDoubt ? new UnconfirmedException(attempts.key, error) : null);
    }
  }

  private List<?> unguarded(List<Part> parts) {
    Command command = wrap.apply(parts);
    return attempts.send(() -> command.outcomesOn(wire));
  }

  /** A session is used again only if the server has answered its call. */
  private Done guarded(List<Part> parts, Session session) {
    Sessions sessions = wire.sessions();
    try {
      Done done = inSession(parts, session);
      sessions.giveBack(session);
      return done;
    } catch (RuntimeException error) {
      if (Command.hasCode(error, "ERR", "BADJSON", "WRONGTYPE")) {
        sessions.giveBack(session);
      } else if (Command.hasCode(error, "TOOLATE")) {
        sessions.forgetTime(session);
        throw new UnknownOutcomeException(attempts.key, error);
      } else if (session.reused && Command.hasCode(error, "CROSSSLOT", "NOPERM")) {
        // Slots, or an ACL's selectors, may not allow the session's key beside these.
        if (Command.hasCode(error, "CROSSSLOT")) {
          sessions.keepSlotsApart();
        }
        return guarded(parts, new Session(parts.get(0).key(), session.life));
      }
      throw error;
    }
  }

  private Done inSession(List<Part> parts, Session session) {
    if (!session.knowsTime()) {
      // Asking with the whole transaction would send its payloads twice.
      Command ask = Command.transaction(List.of(session.next()));
      session.hear(attempts.send(() -> ask.outcomesOn(wire)));
    }
    for (boolean first = true; ; first = false) {
      List<Part> all = new ArrayList<>(parts);
      all.add(session.next());
      Command command = wrap.apply(all);
      Done done =
          attempts.send(
              () ->
                  settings.confirm() == null
                      ? new Done(session.hear(command.outcomesOn(wire)), null)
                      : wire.onOneConnection(
                          parts.get(0).key(), line -> confirmed(command, session, line)));
      int own = done.outcomes().size() - 1;
      if (Outcome.holds(done.outcomes().get(own))) {
        return new Done(done.outcomes().subList(0, own), done.unconfirmed());
      }
      // A delayed copy has spent the number. That is no conflict, so the first retry is free.
      if (!first) {
        attempts.backOffOrCancel();
      }
    }
  }

  /** WAIT covers only what its own connection has written. */
  private Done confirmed(Command command, Session session, Sender line) {
    List<?> outcomes = session.hear(command.outcomesOn(line));
    if (!Outcome.allHold(outcomes) && !Outcome.appliedBefore(outcomes)) {
      return new Done(outcomes, null);
    }
    try {
      boolean enough = awaitReplicas(line);
      return new Done(outcomes, enough ? null : new UnconfirmedException(attempts.key, null));
    } catch (RuntimeException error) {
      return new Done(outcomes, new UnconfirmedException(attempts.key, error));
    }
  }

  /** This also covers the first send of a replay, since a replay writes to its session. */
  private boolean awaitReplicas(Sender line) {
    long start = System.nanoTime();
    int replicas = settings.confirm().replicas();
    Duration left = settings.confirm().timeout();
    do {
      List<String> args = List.of("" + replicas, Command.slice(left.toMillis()));
      if ((Long) line.send("WAIT", -1, args).get(0) >= replicas) {
        return true;
      }
      left = settings.confirm().timeout().minusNanos(System.nanoTime() - start);
    } while (!left.isNegative() && !Thread.currentThread().isInterrupted());
    return false;
  }
}
