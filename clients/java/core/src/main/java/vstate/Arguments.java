package vstate;

import java.time.Duration;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/** Checks of what a caller gives, so that the server can't take it for something else. */
final class Arguments {
  private static final Pattern WITNESS = Pattern.compile("(?i)ANY|ABSENT|PRESENT|-?\\d{1,19}");
  private static final Pattern NUMBER =
      Pattern.compile("-?(?:0|[1-9]\\d*+)(?:\\.\\d++)?(?:[eE][-+]?\\d++)?");
  private static final Set<String> WITH_OPERAND = Set.of("EQ", "NE", "LT", "LE", "GT", "GE", "IN");
  private static final Set<String> WITHOUT_OPERAND = Set.of("PRESENT", "ABSENT");

  private Arguments() {}

  static void require(boolean holds, String format, Object... values) {
    if (!holds) {
      throw new IllegalArgumentException(format.formatted(values));
    }
  }

  static String witness(String witness) {
    require(
        "PRESENT".equals(witness) || witness != null && WITNESS.matcher(witness).matches(),
        "a witness is a version, ABSENT, PRESENT or ANY, and not '%s'",
        witness);
    return witness;
  }

  static String test(String test, boolean hasOperand) {
    Set<String> known = hasOperand ? WITH_OPERAND : WITHOUT_OPERAND;
    require(
        test != null && known.contains(test.toUpperCase(Locale.ROOT)),
        "'%s' is no test %s an operand",
        test,
        hasOperand ? "with" : "without");
    return test;
  }

  static String source(String source) {
    require(
        source.isEmpty() || "/$@".indexOf(source.charAt(0)) >= 0,
        "'%s' is no pointer and no path: those begin with /, $ or @",
        source);
    return source;
  }

  static String number(Number number, String purpose) {
    String text = String.valueOf(number);
    require(
        number instanceof Integer || NUMBER.matcher(text).matches(),
        "%s for %s is no JSON number",
        text,
        purpose);
    return text;
  }

  static String millis(Duration duration, String what) {
    require(duration.toMillis() >= 1, "%s must be at least 1 ms, and is %s", what, duration);
    return Long.toString(duration.toMillis());
  }

  /** The clients would send "?" for half of a surrogate pair. */
  static void checkText(String text) {
    require(text != null, "a key or another argument is null");
    require(
        Json.loneSurrogate(text, 0) < 0,
        "a key or another argument has half of a surrogate pair, which UTF-8 lacks");
  }
}
