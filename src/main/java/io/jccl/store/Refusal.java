package io.jccl.store;

import java.io.IOException;

/** A request that is malformed or past a limit. It has changed nothing. */
final class Refusal extends IOException {
    private static final long serialVersionUID = 1L;

    Refusal(String reason) {
        super(reason);
    }
}
