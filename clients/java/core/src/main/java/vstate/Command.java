package vstate;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** A command, and the place of the argument that it is routed by. */
record Command(String name, int keyAt, List<String> args) {
  /** Blocking calls are sent a second at a time, which is less than any client's timeout. */
  static final long SLICE_MILLIS = 1000;

  // As commands of their own these are cheaper, and a DEL or a RENEW needs no free memory.
  private static final Set<String> SENT_ALONE =
      Set.of("CAS", "CHECK", "DEL", "EDIT", "PATCH", "RENEW");

  /** A key as the server knows it, and its step of a transaction. */
  record Part(String key, List<String> words) {
    Part(String key, String... words) {
      this(key, List.of(words));
    }
  }

  Command {
    args.forEach(Arguments::checkText);
  }

  static Command of(List<Part> parts) {
    Part first = parts.get(0);
    if (parts.size() > 1 || !SENT_ALONE.contains(first.words().get(0))) {
      return transaction(parts);
    }
    List<String> args = new ArrayList<>(first.words());
    return new Command("VSTATE." + args.set(0, first.key()), 0, args);
  }

  static Command transaction(List<Part> parts) {
    List<String> args = new ArrayList<>(20);
    args.add(Integer.toString(parts.size()));
    parts.forEach(part -> args.add(part.key()));
    parts.forEach(part -> args.addAll(part.words()));
    return new Command("VSTATE.TXN", 1, args);
  }

  /** The next slice's milliseconds. They are never 0, which to the server means for ever. */
  static String slice(long millisLeft) {
    return Long.toString(Math.max(1, Math.min(millisLeft, SLICE_MILLIS)));
  }

  /** Whether the server has answered with one of these errors. */
  static boolean hasCode(RuntimeException error, String... codes) {
    String message = String.valueOf(error.getMessage());
    return List.of(codes).stream().anyMatch(code -> message.startsWith(code + " "));
  }

  List<?> on(Sender sender) {
    return sender.send(name, keyAt, args);
  }

  /** An outcome for each step, as the server gives it. */
  List<?> outcomesOn(Sender sender) {
    List<?> reply = on(sender);
    return keyAt == 0 ? List.of(reply) : reply.subList(1, reply.size());
  }
}
