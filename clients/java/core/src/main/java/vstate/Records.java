package vstate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Choosing the records of an edit, and decoding those that it picks. */
final class Records {
  private static final Pattern CHOICE =
      Pattern.compile("(?s)(?:(FIRST(?: \\d+)?|OPTIONAL) )?(\\$.*)");

  private Records() {}

  static List<String> forWords(String path, String... more) {
    Matcher found = CHOICE.matcher(path);
    Arguments.require(
        found.matches(), "forEach takes a path that begins with $, or first or optional of one");
    List<String> words = new ArrayList<>(List.of("FOR"));
    if (found.group(1) != null) {
      words.addAll(List.of(found.group(1).split(" ")));
    }
    words.add(found.group(2));
    words.addAll(List.of(more));
    return words;
  }

  static <R> List<R> decode(
      String picked, Function<? super R, String> encoder, Function<String, R> decoder) {
    Arguments.require(
        picked != null && picked.startsWith("["),
        "records come from a pick of \"@\" or of a path, and this is none");
    List<R> records = new ArrayList<>();
    for (String json : Json.elements(picked)) {
      Supplier<String> cannot = () -> "can't decode record " + records.size();
      R record = json.equals("null") ? null : Codec.named(cannot, () -> decoder.apply(json));
      if (record != null) {
        Codec.checkExact(cannot, json.getBytes(UTF_8), record, encoder);
      }
      records.add(record);
    }
    return records;
  }
}
