"""The operations of edit scripts: tying, decision trees and mixture splitting."""
