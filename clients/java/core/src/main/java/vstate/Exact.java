package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import vstate.Json.Leaf;

/** Finds the members that a codec has altered, by comparing its output with the stored payload. */
final class Exact {
  private static final int MOST_DOUBLE_DIGITS = 17;
  // Parsing a longer number would take more than linear time.
  private static final int LONGEST_NUMBER = 1000;
  private static final char REPLACEMENT = 0xFFFD;

  private final int count;
  private final Map<String, Leaf> byPointer;
  private final Set<String> texts;

  private Exact(String json) {
    List<Leaf> leaves = Json.leaves(json);
    count = leaves.size();
    byPointer = leaves.stream().collect(toMap(Leaf::at, leaf -> leaf, (first, last) -> last));
    texts = leaves.stream().map(Leaf::text).collect(toSet());
  }

  /** The stored numbers that came out as others when they were decoded and encoded again. */
  static List<Leaf> altered(String stored, String recoded) {
    if (stored.equals(recoded)) {
      return List.of();
    }
    Exact after = new Exact(recoded);
    return Json.leaves(stored).stream()
        .filter(was -> was.isNumber() && after.differsAt(was))
        .filter(was -> isRounded(was.text(), after.byPointer.get(was.at())))
        .map(was -> after.byPointer.get(was.at()))
        .toList();
  }

  /**
   * The first of the altered members that a change has given another value, which it may have made
   * from the altered one. Elements that have only moved or gone don't count.
   */
  static Optional<Leaf> firstTouched(List<Leaf> altered, String base, String payload) {
    if (altered.isEmpty()) {
      return Optional.empty();
    }
    Exact after = new Exact(payload);
    boolean shrunk = after.count < Json.leaves(base).size();
    return altered.stream()
        .filter(was -> after.differsAt(was) && !(was.inArray() && shrunk))
        .findFirst();
  }

  /** The first member that JSON lacks, which lenient encoders write all the same. */
  static Optional<Leaf> firstNotFinite(String json) {
    if (!json.contains("NaN") && !json.contains("Infinity")) {
      return Optional.empty();
    }
    return Json.leaves(json).stream()
        .filter(leaf -> leaf.text().matches("NaN|-?Infinity"))
        .findFirst();
  }

  /** The first member that would be read with U+FFFD in place of bytes that are no UTF-8. */
  static Optional<Leaf> firstNotUtf8(byte[] payload) {
    String text = new String(payload, UTF_8);
    if (text.indexOf(REPLACEMENT) < 0 || Arrays.equals(payload, text.getBytes(UTF_8))) {
      return Optional.empty();
    }
    return Json.leaves(text).stream()
        .filter(leaf -> (leaf.at() + leaf.text()).indexOf(REPLACEMENT) >= 0)
        .findFirst();
  }

  /** An element that is elsewhere doesn't differ: a set may have put it in another order. */
  private boolean differsAt(Leaf was) {
    Leaf is = byPointer.get(was.at());
    return is != null
        && !is.text().equals(was.text())
        && !(was.inArray() && texts.contains(was.text()));
  }

  /** A double that was printed with more digits than it needs, as C does, isn't rounded. */
  private static boolean isRounded(String stored, Leaf read) {
    if (!read.isNumber()) {
      return read.text().matches("\"?-?Infinity\"?");
    } else if (stored.length() > LONGEST_NUMBER) {
      return true;
    }
    try {
      BigDecimal exact = new BigDecimal(stored).stripTrailingZeros();
      if (exact.compareTo(new BigDecimal(read.text())) == 0) {
        return false;
      }
      BigDecimal binary = new BigDecimal(Double.parseDouble(read.text()));
      boolean isWhole = stored.matches("-?\\d+");
      return isWhole
          || exact.precision() > MOST_DOUBLE_DIGITS
          || exact.compareTo(binary.round(new MathContext(exact.precision()))) != 0;
    } catch (NumberFormatException outOfRange) {
      return true;
    }
  }
}
