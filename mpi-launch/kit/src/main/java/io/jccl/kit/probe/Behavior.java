package io.jccl.kit.probe;

/** What a call was seen to do. */
record Behavior(String description) {
    static final Behavior SUCCEEDS = new Behavior("succeeds");
    static final Behavior WAITS = new Behavior("waits");
    static final Behavior DOES_NOT_WAIT = new Behavior("does not wait");
    static final Behavior HANGS = new Behavior("hangs");

    /** That of a call which returned a status of CUDA or NCCL. */
    static Behavior returning(int status) {
        return status == 0 ? SUCCEEDS : new Behavior("gives error " + status);
    }

    @Override
    public String toString() {
        return description;
    }
}
