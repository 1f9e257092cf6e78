package vstate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How a mirror applies records. These need no server. */
class ChangesTest {
  private final Random random = new Random(26);
  private final Draft draft = new Draft("p:", Map.of("p:a", new Stored(5, bytes("abc")))::get);

  @Test
  void offsetsCountBytesOfThePayloadBeforeAnyChange() {
    assertEquals(Optional.of("é;1,2:🦀xz!"), spliced("éayz", "2,1,9:;1,2:🦀;3,1,1:x;5,0,1:!;"));
    assertEquals(Optional.of("abc"), spliced("abc", ""));
    assertEquals(Optional.of(""), spliced("abc", "0,3,0:;"));
    assertEquals(Optional.of("xy"), spliced("", "0,0,1:x;0,0,1:y;"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "4,0,0:;",
        "2,2,0:;",
        "1,1,0:;0,1,0:;",
        "0,2,0:;1,1,0:;",
        "0,0,2:x;",
        "0,0,1:xy;",
        "0,0,1:x",
        "0,0,0:",
        "0,0",
        ",0,0:;",
        "0,,0:;",
        "0,0,:;",
        "-1,0,0:;",
        "0,0,0:;;",
        "4294967296,0,0:;",
        "1,999999999,0:;",
        "0,0,999999999:;"
      })
  void changesThatAreMalformedOrDoNotFitGiveNothing(String changes) {
    assertEquals(Optional.empty(), spliced("abc", changes));
  }

  @Test
  void randomChangesOfAnyBytesGiveWhatTheyDescribe() {
    for (int round = 0; round < 2000; round++) {
      StringBuilder before = new StringBuilder();
      StringBuilder after = new StringBuilder();
      StringBuilder changes = new StringBuilder();
      for (int left = random.nextInt(6); left > 0; left--) {
        String kept = noise();
        String gone = noise();
        String text = noise();
        int offset = before.append(kept).length();
        changes.append(offset + "," + gone.length() + "," + text.length() + ":" + text + ";");
        before.append(gone);
        after.append(kept).append(text);
      }
      String tail = noise();
      Optional<byte[]> result = Splices.apply(raw(before + tail), raw(changes.toString()));
      assertArrayEquals(raw(after + tail), result.orElseThrow());
    }
  }

  @Test
  void changesBuildOnEachOther() {
    assertTrue(draft.apply(update("p:a", 5, 6, "0,1,1:x;")));
    assertTrue(draft.apply(update("p:a", 6, 7, "3,0,1:y;")));
    assertTrue(new Stored(7, bytes("xbcy")).isSameAs(draft.take().get("p:a").stored()));
  }

  @Test
  void changesToAnotherPayloadAreRefused() {
    assertFalse(draft.apply(update("p:a", 4, 6, "0,1,1:x;")));
    assertFalse(draft.apply(update("p:a", 5, 6, "9,1,1:x;")));
    assertFalse(draft.apply(update("p:b", 5, 6, "0,1,1:x;")));
    assertTrue(draft.isEmpty());
  }

  @Test
  void changesThatAreHeldOrForOtherKeysArePassedOver() {
    assertTrue(draft.apply(update("p:a", 4, 5, "0,1,1:x;")));
    assertTrue(draft.apply(update("q:a", 5, 6, "0,1,1:x;")));
    assertTrue(draft.isEmpty());
  }

  @Test
  void everyKeyHasItsOwnName() {
    assertEquals("é🐢", Keys.name(bytes("é🐢")));
    for (int round = 0; round < 5000; round++) {
      byte[] key = raw(noise() + new String(bytes("🐢"), ISO_8859_1) + noise());
      assertArrayEquals(key, Keys.bytes(Keys.name(key)));
    }
  }

  @Test
  void pagesGrowUntilTheyAreLongOrLarge() {
    Pace pace = new Pace();
    pace.saw(1, 100);
    assertEquals(8, pace.count());
    for (List<Integer> sizeAndCount :
        List.of(List.of(100, 100), List.of(1 << 20, 4), List.of(1 << 25, 1), List.of(0, 100))) {
      for (int page = 0; page < 6; page++) {
        pace.saw(pace.count(), sizeAndCount.get(0));
      }
      assertEquals(sizeAndCount.get(1), pace.count());
    }
  }

  private static FeedRecord update(String key, long previous, long version, String changes) {
    String words = "key %s op update version %d previous %d more 0 changes %s";
    Stream<String> fields = Stream.of(words.formatted(key, version, previous, changes).split(" "));
    return FeedRecord.of(List.of(bytes("1-0"), fields.map(ChangesTest::bytes).toList()));
  }

  private static Optional<String> spliced(String payload, String changes) {
    return Splices.apply(bytes(payload), bytes(changes)).map(Outcome::text);
  }

  /** Up to 11 bytes, with a character for each. */
  private String noise() {
    byte[] bytes = new byte[random.nextInt(12)];
    random.nextBytes(bytes);
    return new String(bytes, ISO_8859_1);
  }

  private static byte[] raw(String characters) {
    return characters.getBytes(ISO_8859_1);
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
