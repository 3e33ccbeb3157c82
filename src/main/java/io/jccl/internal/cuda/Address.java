package io.jccl.internal.cuda;

import org.bytedeco.javacpp.Pointer;

/** A JavaCPP pointer that owns nothing and can be aimed again, so that calls allocate nothing. */
public final class Address extends Pointer {
    public Address at(long newAddress) {
        address = newAddress;
        return this;
    }
}
