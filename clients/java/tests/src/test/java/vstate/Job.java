package vstate;

record Job(int count, String requestId, long version) implements Versioned<Job> {
  Job(int count, String requestId) {
    this(count, requestId, 0);
  }

  @Override
  public Job withVersion(long version) {
    return new Job(count, requestId, version);
  }

  Job next() {
    return new Job(count + 1, requestId, version);
  }
}
