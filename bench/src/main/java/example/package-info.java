/** Shares its package with {@code examples/poisson}, whose sources are compiled in, to reach that solver as it is. */
@NullMarked
package example;

import org.jspecify.annotations.NullMarked;
