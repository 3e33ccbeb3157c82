package io.jccl.internal.bootstrap.settings;

import io.jccl.JcclException;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The value of {@code JCCL_JOB_KEY}. It can only sign, so that nothing can send or print it. */
public final class JobKey {
    private static final String ALGORITHM = "HmacSHA256";

    private final byte[] key;

    JobKey(String text) {
        key = text.getBytes(StandardCharsets.UTF_8);
    }

    /** The purpose keeps a signature from being used for another. */
    public byte[] sign(String purpose, byte[] message) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(new SecretKeySpec(key, ALGORITHM));
            mac.update(purpose.getBytes(StandardCharsets.UTF_8));
            return mac.doFinal(message);
        } catch (GeneralSecurityException e) {
            throw new JcclException("JCCL_JOB_KEY needs " + ALGORITHM + ", which this JVM refuses: " + e, e);
        }
    }
}
