package vstate;

import java.util.Optional;

/** What ended a wait. The entry is empty if there is no key. */
public record Change<E>(String key, String status, Optional<E> entry) {}
